#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "server/data/read.h"
#include "server/expressions/compiler.h"

namespace faultline::server {

// One relation of a WHERE clause.
struct Restriction {
  std::vector<const Column*> columns;
  bool is_tuple = false;  // as in `(a, b) > (1, 2)`
  RelationOperator op = RelationOperator::equal;
  Term value;  // for IN, a list
  Term key;    // of a map's entry

  bool is_slice() const {
    return op >= RelationOperator::less && op <= RelationOperator::greater_or_equal;
  }
  bool is_lower_bound() const {
    return op == RelationOperator::greater || op == RelationOperator::greater_or_equal;
  }
  bool is_containment() const { return op >= RelationOperator::contains; }
  bool is_equality() const { return op == RelationOperator::equal || op == RelationOperator::in; }
};

// A WHERE clause, classified into partition restrictions, clustering restrictions and filters. All
// methods throw `RequestError`.
class StatementRestrictions {
 public:
  StatementRestrictions() = default;
  StatementRestrictions(ExpressionCompiler& compiler, const std::vector<syntax::Relation>& where);

  // Call one of these to validate and plan by Cassandra's rules for that kind of statement.
  void plan_select(bool allow_filtering);
  void plan_write(bool may_delete_ranges, bool only_statics);

  bool is_range() const { return is_range_; }
  bool uses_index() const { return uses_index_; }
  // Storage-attached indexes evaluate each restriction separately, since replicas may be stale.
  bool uses_storage_attached_index() const;
  bool has_partition_key_in_relation() const { return has_in_relation(partition_); }
  bool has_clustering_in_relation() const { return has_in_relation(clustering_); }
  bool restricts_clustering() const { return !clustering_.empty(); }
  bool restricts_regular_columns() const;
  // Whether every clustering column is restricted by = or IN.
  bool has_full_clustering_key() const;
  bool has_equality_restriction(const Column& column) const;
  std::vector<const Column*> get_filtered_columns() const;
  std::vector<int> get_key_markers() const;

  // The methods below evaluate the restrictions with the bound values of one execution. They are
  // defined in restrictions_binding.cpp.

  // Returns the partition keys, sorted by column values.
  std::vector<PartitionKey> bind_partition_keys(const EvaluationContext& scope) const;
  void reject_null_keys(const EvaluationContext& scope) const;
  // Returns nullopt if no token satisfies the restrictions.
  std::optional<TokenSpan> bind_token_span(const EvaluationContext& scope) const;
  // Returns the sorted clustering keys or prefixes that the = and IN restrictions select.
  std::vector<Row> bind_rows(const EvaluationContext& scope) const;
  // Returns an empty list if no row can satisfy the restrictions.
  std::vector<Slice> bind_slices(const EvaluationContext& scope) const;
  std::vector<ColumnFilter> bind_filters(const EvaluationContext& scope) const;

 private:
  static bool has_in_relation(const std::vector<Restriction>& restrictions);
  bool has_full_partition_key() const;
  const IndexDefinition* find_index(const Restriction& restriction) const;
  bool is_any_indexed(const std::vector<Restriction>& restrictions) const;
  bool is_served_by_one_index(const std::vector<Restriction>& restrictions) const;

  const Table* table_ = nullptr;
  std::vector<Restriction> tokens_;
  std::vector<Restriction> partition_;       // by position
  std::vector<Restriction> clustering_;      // by position
  std::size_t slice_restriction_count_ = 0;  // the prefix of `clustering_` expressed as slices
  std::vector<Restriction> non_key_;
  std::vector<Restriction> filtered_;
  bool is_range_ = false;
  bool uses_index_ = false;
};

// Returns the element type for CONTAINS, the key type for CONTAINS KEY, or else `type`. Throws
// `RequestError` if `type` does not support `op`.
const cql::Type& get_operand_type(const cql::Type& type, RelationOperator op,
                                  const std::string& name);

}  // namespace faultline::server
