#pragma once

#include <optional>
#include <vector>

#include "server/expressions/compiler.h"

namespace faultline::server {

// One relation of an IF clause.
class ColumnCondition {
 public:
  // A condition with the values of one execution.
  struct BoundCondition {
    const ColumnCondition* condition;
    cql::Value key;
    std::vector<cql::Value> operands;

    bool is_satisfied(const RowView& row) const;
  };

  // These throw `RequestError`.
  ColumnCondition(ExpressionCompiler& compiler, const syntax::Relation& parsed);
  BoundCondition bind_values(const EvaluationContext& scope) const;

  const Column& get_column() const { return *column_; }

 private:
  const Column* column_;
  RelationOperator op_;
  Term key_;  // of an element
  std::optional<std::size_t> field_;
  cql::Type type_;  // of the column, element or field
  Term value_;
};

}  // namespace faultline::server
