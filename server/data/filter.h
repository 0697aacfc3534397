#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "server/data/partition.h"
#include "server/schema/schema.h"

namespace faultline::server {

enum class RelationOperator : std::uint8_t {
  equal,
  not_equal,
  less,
  less_or_equal,
  greater,
  greater_or_equal,
  in,
  contains,
  contains_key,
  entry,  // map[key] = value
};

// A restriction that keys and slices cannot express.
struct ColumnFilter {
  ColumnId column = 0;
  RelationOperator op = RelationOperator::equal;
  std::vector<std::string> values;  // one value, the IN list, or a map entry's key and value
};

// Returns whether `ordering`, the result of `left <=> right`, satisfies the comparison `op`.
bool satisfies_ordering(RelationOperator op, std::strong_ordering ordering);

// Returns whether the non-null `value` satisfies `op` with `operands`.
bool satisfies_operator(const cql::Type& type, std::string_view value, RelationOperator op,
                        std::span<const std::string> operands);

// Returns whether `row` matches all `filters` or, with `match_any`, all filters on key columns and
// at least one other. For a partition with only static cells, `row` is empty. Throws `RequestError`
// for text that an index's analyzer does not support.
bool matches_filters(const Table& table, std::span<const ColumnFilter> filters, bool match_any,
                     const Partition& partition, const Row& row, Seconds now);

}  // namespace faultline::server
