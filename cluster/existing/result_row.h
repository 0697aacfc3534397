#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/node.h"
#include "cql/response.h"

namespace faultline::existing {

// A row of a CQL result, accessed by column name. A null or absent column reads as empty, because
// system tables differ between versions.
class ResultRow {
 public:
  ResultRow(const cql::Response& response, std::size_t index)
      : response_(&response), index_(index) {}

  std::string get_text(std::string_view column) const;
  // For any integer type, and a timestamp's milliseconds.
  std::int64_t get_integer(std::string_view column, std::int64_t fallback = 0) const;
  // Of a collection of text; a map gives key, value, key, value.
  std::vector<std::string> get_text_list(std::string_view column) const;

 private:
  // Returns nullptr if `column` is null or absent.
  const std::string* find_cell(std::string_view column, cql::TypeId& type) const;

  const cql::Response* response_;
  std::size_t index_;
};

// Returns no rows for an error. The rows refer to `response`, which must outlive them.
std::vector<ResultRow> get_rows(const cql::Response& response);

// `'it''s'`.
std::string quote_cql_string(std::string_view text);

// `{'a': 'b'}`, from key, value, key, value.
std::string format_cql_map(const std::vector<std::string>& entries);

}  // namespace faultline::existing
