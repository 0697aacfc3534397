// Evaluates a WHERE clause with its bound values into keys, slices and filters.

#include <algorithm>
#include <limits>
#include <map>

#include "server/statements/restrictions.h"
#include "server/types/request_error.h"
#include "server/types/sort_key.h"

namespace faultline::server {
namespace {

using cql::TypeId;
// A value for each column of a restriction.
using ValueTuple = std::vector<std::string>;

constexpr std::size_t max_key_bytes = 65'535;
constexpr std::size_t max_combination_count = 100'000;

std::string require_value(cql::Value value, const Restriction& restriction) {
  if (!value)
    throw_invalid_request("Invalid null value in condition for column {}",
                          restriction.columns[0]->name);
  return std::move(*value);
}

ValueTuple unpack_value_tuple(const Restriction& restriction, cql::Value input) {
  std::string value = require_value(std::move(input), restriction);
  if (!restriction.is_tuple) return {std::move(value)};
  ValueTuple tuple;
  for (const cql::ValueView& part : cql::unpack_value(TypeId::tuple, value)) {
    tuple.push_back(require_value(cql::Value(part), restriction));
  }
  if (tuple.size() != restriction.columns.size()) {
    throw_invalid_request("Expected {} elements in value tuple, but got {}",
                          restriction.columns.size(), tuple.size());
  }
  return tuple;
}

// Returns the single operand of `restriction`, or the sorted and deduplicated operands of an IN.
std::vector<ValueTuple> bind_value_tuples(const Restriction& restriction,
                                          const EvaluationContext& scope) {
  if (restriction.op != RelationOperator::in)
    return {unpack_value_tuple(restriction, restriction.value(scope))};
  const std::string list = require_value(restriction.value(scope), restriction);
  std::map<std::string, ValueTuple> sorted;
  for (const cql::ValueView& item : cql::unpack_value(TypeId::list, list)) {
    ValueTuple tuple = unpack_value_tuple(restriction, cql::Value(item));
    std::string key;
    for (std::size_t i = 0; i < tuple.size(); ++i) {
      const Column& column = *restriction.columns[i];
      append_sort_key(key, column.type, tuple[i], column.descending);
    }
    sorted.emplace(std::move(key), std::move(tuple));
  }
  std::vector<ValueTuple> tuples;
  tuples.reserve(sorted.size());
  for (auto& [key, tuple] : sorted) tuples.push_back(std::move(tuple));
  return tuples;
}

void check_combination_count(std::size_t count) {
  if (count <= max_combination_count) return;
  throw_invalid_request("IN restrictions give {} combinations, and the limit is {}", count,
                        max_combination_count);
}

// Replaces `prefixes` with their Cartesian product with the operands of `restriction`, by calling
// `extend(prefix, column, value)`.
template <class Prefix, class Extend>
void extend_prefixes(std::vector<Prefix>& prefixes, const Restriction& restriction,
                     const EvaluationContext& scope, Extend extend) {
  if (restriction.op == RelationOperator::equal && !restriction.is_tuple) {
    const std::string value = require_value(restriction.value(scope), restriction);
    for (Prefix& prefix : prefixes) extend(prefix, *restriction.columns[0], value);
    return;
  }
  const std::vector<ValueTuple> tuples = bind_value_tuples(restriction, scope);
  check_combination_count(prefixes.size() * tuples.size());
  std::vector<Prefix> extended;
  for (const Prefix& prefix : prefixes) {
    for (const ValueTuple& tuple : tuples) {
      Prefix& copy = extended.emplace_back(prefix);
      for (std::size_t i = 0; i < tuple.size(); ++i)
        extend(copy, *restriction.columns[i], tuple[i]);
    }
  }
  prefixes = std::move(extended);
}

PartitionKey validate_partition_key(PartitionKey key) {
  if (key.bytes.empty()) throw_invalid_request("Key may not be empty");
  if (key.bytes.size() > max_key_bytes) {
    throw_invalid_request("Key length of {} is longer than maximum of {}", key.bytes.size(),
                          max_key_bytes);
  }
  return key;
}

// `(a, b) > (1, 2)` is the union of `a > 1` and `a = 1 AND b > 2`. Each column may be ASC or DESC.
std::vector<Slice> make_bound_slices(std::string prefix, const Restriction& bound,
                                     const ValueTuple& values) {
  std::vector<Slice> slices;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Column& column = *bound.columns[i];
    std::string key = prefix;
    append_sort_key(key, column.type, values[i], column.descending);
    const bool comes_after = bound.is_lower_bound() != column.descending;
    slices.push_back(comes_after ? Slice{key + '\xFF', prefix + '\xFF'} : Slice{prefix, key});
    prefix = std::move(key);
  }
  if (bound.op == RelationOperator::greater_or_equal ||
      bound.op == RelationOperator::less_or_equal) {
    slices.push_back(Slice::make_for_row(prefix));
  }
  std::ranges::sort(slices, {}, &Slice::start);
  return slices;
}

std::vector<Slice> intersect_slices(const std::vector<Slice>& left,
                                    const std::vector<Slice>& right) {
  std::vector<Slice> common;
  for (const Slice& left_slice : left) {
    for (const Slice& right_slice : right) {
      Slice overlap = left_slice.intersect_slice(right_slice);
      if (overlap.empty()) continue;
      if (!common.empty() && common.back().end == overlap.start) {
        common.back().end = std::move(overlap.end);
      } else {
        common.push_back(std::move(overlap));
      }
    }
  }
  return common;
}

}  // namespace

std::vector<PartitionKey> StatementRestrictions::bind_partition_keys(
    const EvaluationContext& scope) const {
  std::vector<PartitionKey> keys;
  if (partition_.size() == 1 && partition_[0].op == RelationOperator::equal) {
    keys.push_back(validate_partition_key(
        PartitionKey::make_from_bytes(require_value(partition_[0].value(scope), partition_[0]))));
    return keys;
  }
  std::vector<ValueTuple> combinations(1);
  for (const Restriction& restriction : partition_) {
    extend_prefixes(combinations, restriction, scope,
                    [](ValueTuple& prefix, const Column&, const std::string& value) {
                      prefix.push_back(value);
                    });
  }
  if (has_clustering_in_relation())
    check_combination_count(combinations.size() * bind_rows(scope).size());
  for (const ValueTuple& values : combinations)
    keys.push_back(validate_partition_key(make_partition_key(values)));
  return keys;
}

void StatementRestrictions::reject_null_keys(const EvaluationContext& scope) const {
  for (const Restriction& restriction : partition_) bind_value_tuples(restriction, scope);
}

std::optional<TokenSpan> StatementRestrictions::bind_token_span(
    const EvaluationContext& scope) const {
  const TokenSpan ring;
  TokenSpan span;
  for (const Restriction& restriction : tokens_) {
    const std::string value = require_value(restriction.value(scope), restriction);
    if (value.empty()) throw_invalid_request("Invalid empty token value");
    const auto token = ByteReader(value).read_fixed<Token>();
    // No key has the minimum token, which denotes both ends of the ring.
    if (token == ring.first) continue;
    if (restriction.op == RelationOperator::greater && token == ring.last) return std::nullopt;
    if (restriction.op == RelationOperator::equal) {
      span = {token, token};
    } else if (restriction.is_lower_bound()) {
      span.first = restriction.op == RelationOperator::greater ? token + 1 : token;
    } else {
      span.last = restriction.op == RelationOperator::less ? token - 1 : token;
    }
  }
  return span.first <= span.last ? std::optional(span) : std::nullopt;
}

std::vector<Row> StatementRestrictions::bind_rows(const EvaluationContext& scope) const {
  std::vector<Row> rows(1);
  for (const Restriction& restriction : std::span(clustering_).first(slice_restriction_count_)) {
    if (!restriction.is_equality()) break;
    extend_prefixes(
        rows, restriction, scope, [](Row& row, const Column& column, const std::string& value) {
          if (value.size() > max_key_bytes)
            throw_invalid_request("A clustering value may have {} bytes", max_key_bytes);
          append_clustering(row, column, value);
        });
  }
  return rows;
}

std::vector<Slice> StatementRestrictions::bind_slices(const EvaluationContext& scope) const {
  std::vector<std::pair<const Restriction*, ValueTuple>> bounds;
  for (const Restriction& bound : std::span(clustering_).first(slice_restriction_count_)) {
    if (bound.is_slice())
      bounds.emplace_back(&bound, unpack_value_tuple(bound, bound.value(scope)));
  }
  std::vector<Slice> slices;
  for (const Row& prefix : bind_rows(scope)) {
    if (bounds.empty()) {
      slices.push_back(Slice::make_for_row(prefix.clustering));
      continue;
    }
    std::vector<Slice> matching{Slice::make_for_row(prefix.clustering)};
    for (const auto& [bound, values] : bounds) {
      matching = intersect_slices(matching, make_bound_slices(prefix.clustering, *bound, values));
    }
    slices.insert(slices.end(), matching.begin(), matching.end());
  }
  return slices;
}

std::vector<ColumnFilter> StatementRestrictions::bind_filters(
    const EvaluationContext& scope) const {
  std::vector<ColumnFilter> filters;
  for (const Restriction& restriction : filtered_) {
    const std::vector<ValueTuple> tuples = bind_value_tuples(restriction, scope);
    for (std::size_t i = 0; i < restriction.columns.size(); ++i) {
      ColumnFilter& filter =
          filters.emplace_back(ColumnFilter{restriction.columns[i]->id, restriction.op});
      if (restriction.key)
        filter.values.push_back(require_value(restriction.key(scope), restriction));
      for (const ValueTuple& tuple : tuples) filter.values.push_back(tuple[i]);
    }
  }
  return filters;
}

}  // namespace faultline::server
