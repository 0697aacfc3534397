#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cql/error.h"
#include "cql/frame.h"
#include "cql/type.h"

namespace faultline::cql {

struct Column {
  std::string name;
  Type type;
};

using Columns = std::shared_ptr<const std::vector<Column>>;

struct Response {
  std::optional<Error> error;
  Columns columns;           // null unless the result has rows
  std::vector<Value> cells;  // row by row
  std::string paging_state;  // empty on the last page
  bool schema_changed = false;
  std::string keyspace;  // set by a USE statement

  std::size_t get_row_count() const { return cells.empty() ? 0 : cells.size() / columns->size(); }
  const Value& get_cell(std::size_t row, std::size_t column) const {
    return cells.at(row * columns->size() + column);
  }
};

// A statement as prepared on one node.
struct PreparedStatement {
  std::string id;
  Columns markers;  // the bind markers
  Columns columns;  // the result columns, or null if unknown in advance
};

// These decode a node's responses, and throw MalformedBytesError.

// Decodes an ERROR or a RESULT. `cached_columns` is used if the request skipped the metadata.
Response read_response(const Frame& frame, const Columns& cached_columns);
// Decodes the RESULT of a PREPARE.
PreparedStatement read_prepared(const Frame& frame);

}  // namespace faultline::cql
