#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "server/statements/restrictions.h"
#include "server/statements/statement.h"
#include "server/statements/write/column_operation.h"
#include "server/statements/write/condition.h"

namespace faultline::server {

// The plan of an INSERT, UPDATE or DELETE, alone or in a batch.
struct ModificationPlan {
  // Throws `RequestError`.
  ModificationPlan(const syntax::ModificationStatement& parsed, const NameResolver& resolver,
                   ColumnSpecs& variables);

  bool is_conditional() const { return must_exist || !conditions.empty(); }
  // Returns whether it addresses rows, as opposed to only the partition or its static columns.
  bool affects_rows() const { return table->clustering_size == 0 || where.restricts_clustering(); }
  bool deletes_ranges() const {
    return where.restricts_clustering() && !where.has_full_clustering_key();
  }

  syntax::ModificationStatement::DmlOperation action;
  TablePtr table;
  StatementRestrictions where;
  std::vector<ColumnOperation> changes;
  std::vector<ColumnCondition> conditions;
  std::optional<bool> must_exist;
  Term timestamp;
  Term ttl;
  // For INSERT JSON. Each column is then planned as a marker after the statement's own.
  Term json;
  bool json_default_unset = false;

  bool changes_statics = false;
  bool only_statics = false;
  bool needs_stored_rows = false;
  bool changes_lists = false;

 private:
  void plan_insert(ExpressionCompiler& compiler,
                   const std::vector<syntax::Assignment>& assignments);
  void validate_modification() const;
};

// A modification with the values of one execution. All methods throw `RequestError`.
struct BoundModification {
  BoundModification(std::shared_ptr<const ModificationPlan> planned,
                    std::shared_ptr<const BoundValues> input_bindings, Host& host);

  // Builds the update for `key`, one of `keys`. `stored` is the current partition, and may be null.
  Partition build_update(PartitionKey key, Host& host, CellWriter writer,
                         const Partition* stored) const;

  std::shared_ptr<const ModificationPlan> plan;
  std::shared_ptr<const BoundValues> bindings;
  std::vector<PartitionKey> keys;
  std::vector<Row> rows;      // only the clustering keys are set
  std::vector<Slice> slices;  // replaces `rows` for a range deletion
  std::optional<Timestamp> timestamp;
  std::int32_t ttl = 0;
};

// Returns the value of USING TIMESTAMP, or nullopt if `term` is absent or unset. Throws
// `RequestError`.
std::optional<Timestamp> evaluate_timestamp(const Term& term, const EvaluationContext& scope);

}  // namespace faultline::server
