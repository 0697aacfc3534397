#pragma once

#include <optional>
#include <vector>

#include "server/statements/restrictions.h"
#include "server/statements/statement.h"

namespace faultline::server {

// The plan of a SELECT.
class SelectPlan : public StatementPlan {
 public:
  struct SortColumn {
    const Column* column;
    bool descending;
  };

  // Throws `RequestError`.
  SelectPlan(const syntax::SelectStatement& parsed, const NameResolver& resolver,
             std::size_t marker_count);

  void execute_statement(StatementServices& services, QueryOptions request,
                         ReplyChannel reply) const override;

  bool is_aggregating() const { return group_size || !aggregates.empty(); }

  TablePtr table;
  bool is_system = false;
  StatementRestrictions where;
  std::optional<std::vector<ColumnId>> columns;  // as in ReadCommand
  bool reversed = false;
  // Whether a partition with static cells and no rows produces a result row.
  bool returns_static_only_rows = false;

  std::vector<Term> selectors;
  std::vector<std::string> json_keys;  // for SELECT JSON, one for each selector
  std::vector<AggregateFunction> aggregates;
  std::optional<std::size_t> group_size;  // GROUP BY the partition and this many clustering columns
  std::vector<SortColumn> sort_columns;   // if several partitions' rows are ordered together
  Term limit;
  Term per_partition_limit;

 private:
  void plan_selectors(ExpressionCompiler& compiler, const syntax::SelectStatement& parsed);
  void plan_distinct(const ExpressionCompiler& compiler, const syntax::SelectStatement& parsed);
  void plan_groups(const syntax::SelectStatement& parsed);
  void plan_order(const syntax::SelectStatement& parsed);
  void plan_columns(const ExpressionCompiler& compiler);
};

}  // namespace faultline::server
