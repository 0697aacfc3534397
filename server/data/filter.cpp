#include "server/data/filter.h"

#include <algorithm>

#include "server/data/analyzer.h"
#include "server/data/columns.h"
#include "server/types/sort_key.h"

namespace faultline::server {
namespace {

bool has_element(const cql::Type& type, std::string_view value, RelationOperator op,
                 std::span<const std::string> operands) {
  const std::vector<cql::ValueView> parts = cql::unpack_value(type.id, value);
  const std::size_t width = type.parameters.size();
  for (std::size_t i = 0; i < parts.size(); i += width) {
    const bool key_matches =
        op == RelationOperator::contains ||
        std::is_eq(compare_values(type.parameters.front(), *parts[i], operands.front()));
    const bool value_matches =
        op == RelationOperator::contains_key ||
        std::is_eq(compare_values(type.parameters.back(), *parts[i + width - 1], operands.back()));
    if (key_matches && value_matches) return true;
  }
  return false;
}

// Returns the analyzer of the index that serves `op` on `column`, or the identity analyzer.
TextAnalyzer find_analyzer(const Table& table, const Column& column, RelationOperator op) {
  for (const IndexDefinition& index : table.indexes) {
    if (index.options.empty() || index.column != column.name) continue;
    if (op == RelationOperator::equal ||
        (op == RelationOperator::contains && index.target == "values") ||
        (op == RelationOperator::contains_key && index.target == "keys")) {
      return parse_analyzer(index.options);
    }
  }
  return {};
}

bool matches_filter(const Table& table, const Column& column, std::string_view value,
                    const ColumnFilter& filter) {
  if (satisfies_operator(column.type, value, filter.op, filter.values)) return true;
  const TextAnalyzer analyzer = find_analyzer(table, column, filter.op);
  if (analyzer.is_identity()) return false;
  const std::string expected = analyzer.analyze_text(filter.values.at(0));
  if (filter.op == RelationOperator::equal) return analyzer.analyze_text(value) == expected;
  const std::vector<cql::ValueView> parts = cql::unpack_value(column.type.id, value);
  const std::size_t width = column.type.parameters.size();
  for (std::size_t i = filter.op == RelationOperator::contains ? width - 1 : 0; i < parts.size();
       i += width) {
    if (analyzer.analyze_text(*parts[i]) == expected) return true;
  }
  return false;
}

}  // namespace

bool satisfies_ordering(RelationOperator op, std::strong_ordering ordering) {
  switch (op) {
    case RelationOperator::not_equal:
      return std::is_neq(ordering);
    case RelationOperator::less:
      return std::is_lt(ordering);
    case RelationOperator::less_or_equal:
      return std::is_lteq(ordering);
    case RelationOperator::greater:
      return std::is_gt(ordering);
    case RelationOperator::greater_or_equal:
      return std::is_gteq(ordering);
    default:
      return std::is_eq(ordering);
  }
}

bool satisfies_operator(const cql::Type& type, std::string_view value, RelationOperator op,
                        std::span<const std::string> operands) {
  if (op >= RelationOperator::contains) return has_element(type, value, op, operands);
  return std::ranges::any_of(operands, [&](const std::string& operand) {
    return satisfies_ordering(op, compare_values(type, value, operand));
  });
}

bool matches_filters(const Table& table, std::span<const ColumnFilter> filters, bool match_any,
                     const Partition& partition, const Row& row, Seconds now) {
  const RowView view{table, partition, row, now};
  bool any_failed = false;
  bool any_passed = false;
  std::string scratch;
  for (const ColumnFilter& filter : filters) {
    const Column* column = table.find_column(filter.column);
    if (column == nullptr) return false;
    const cql::ValueView value = view.get_value(*column, scratch);
    const bool passed = value && matches_filter(table, *column, *value, filter);
    if (match_any && !column->is_in_primary_key()) {
      any_passed |= passed;
      any_failed |= !passed;
    } else if (!passed) {
      return false;
    }
  }
  return any_passed || !any_failed;
}

}  // namespace faultline::server
