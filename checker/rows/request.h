#pragma once

#include <cstdint>
#include <vector>

#include "history/items.h"

namespace faultline {

// The arguments of an operation on a partition whose rows have two columns, `a` and `b`. A history
// lists the fields that are set, as in [["rows",2,5],["limit",3],["reversed"]].
struct RowRequest {
  // The inclusive row range. If unset, the entire partition.
  std::int64_t first = no_value;
  std::int64_t last = no_value;
  // What a write sets, and for how many seconds.
  std::int64_t a = no_value;
  std::int64_t b = no_value;
  std::int64_t ttl = no_value;
  // A read's filter: the minimum value of each column.
  std::int64_t a_from = no_value;
  std::int64_t b_from = no_value;
  std::int64_t limit = no_value;
  std::int64_t page = no_value;
  // 2 if row 1 is in the key's second partition.
  std::int64_t partitions = no_value;
  bool reversed = false;
  bool only_a = false;

  static RowRequest parse_items(ItemSpan items);
  std::vector<std::int64_t> to_items() const;

  bool covers_row(std::int64_t row) const {
    return first == no_value || (first <= row && row <= last);
  }
  bool has_filter() const { return a_from != no_value || b_from != no_value; }
};

constexpr Key get_second_partition(Key key) { return key + 1'000'000'000; }

// A row that a read returned. A history gives it as a list, in this order.
struct Row {
  std::int64_t number = 0;
  std::int64_t a = no_value;
  std::int64_t b = no_value;
  Timestamp a_time = no_value;
  Timestamp b_time = no_value;
};

void push_row(std::vector<std::int64_t>& items, const Row& row);
// Throws InputError.
std::vector<Row> parse_rows(ItemSpan items);

}  // namespace faultline
