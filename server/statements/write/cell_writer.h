#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "server/data/columns.h"

namespace faultline::server {

// Generates the cell paths of list elements. Appended elements sort by the request's `time`, and
// prepended elements by its negation.
class ListPathGenerator {
 public:
  ListPathGenerator() = default;
  // `salt` distinguishes the elements of requests with the same `time` on different nodes.
  ListPathGenerator(Timestamp time, std::uint32_t salt) : time_(time), salt_(salt) {}

  std::string generate_append_path() { return make_path(time_, path_count_++); }
  // Returns the path of element `index` of `count` prepended elements. Call with ascending `index`.
  std::string generate_prepend_path(std::uint32_t index, std::uint32_t count) {
    if (index == 0) path_count_ += count;
    return make_path(-time_, ~path_count_ + index);
  }

 private:
  std::string make_path(Timestamp time, std::uint32_t sequence) const;

  Timestamp time_ = 0;
  std::uint32_t salt_ = 0;
  std::uint32_t path_count_ = 0;
};

// Appends the cells of one write to a row. Call `normalize_row` afterwards.
struct CellWriter {
  Timestamp timestamp = 0;
  Seconds now = 0;
  std::int32_t ttl = 0;
  ListPathGenerator& list_paths;

  Deletion make_deletion() const { return {timestamp, now}; }

  void put_cell(Row& row, ColumnId column, std::string value, std::string path = {}) const;
  void delete_cell(Row& row, ColumnId column, std::string path = {}) const;

  // Replaces the column's value, which may be null.
  void set_column(Row& row, const Column& column, cql::Value value) const;
  void delete_column(Row& row, const Column& column) const;
  // Adds the elements or fields of a value to a multi-cell column.
  void add_elements(Row& row, const Column& column, std::string_view value,
                    bool prepend = false) const;
};

}  // namespace faultline::server
