#pragma once

#include "server/expressions/compiler.h"
#include "server/statements/write/cell_writer.h"

namespace faultline::server {

// The operation that a statement applies to one column. All methods throw `RequestError`.
class ColumnOperation {
 public:
  ColumnOperation(ExpressionCompiler& compiler, const syntax::Assignment& parsed);

  const Column& get_column() const { return *column_; }
  // Returns whether it addresses list elements by index or value, which requires a read.
  bool needs_stored_row() const;

  // `stored` is the current row, and may be null.
  void apply_operation(const EvaluationContext& scope, const CellWriter& writer, const Row* stored,
                       Row& row) const;

 private:
  using AssignmentOperator = syntax::Assignment::AssignmentOperator;

  void compile_part(ExpressionCompiler& compiler, const syntax::Assignment& parsed);
  void compile_arithmetic(ExpressionCompiler& compiler, const syntax::Assignment& parsed);
  void apply_to_part(const EvaluationContext& scope, const CellWriter& writer, const Row* stored,
                     Row& row) const;
  void apply_counter_delta(const cql::Value& amount, const CellWriter& writer, Row& row) const;
  void remove_elements(const std::string& elements, const CellWriter& writer, const Row* stored,
                       Row& row) const;

  const Column* column_;
  AssignmentOperator kind_;
  Term key_;  // of an element
  std::optional<std::size_t> field_;
  Term value_;
};

// Returns the column that `target`, the left side of an assignment or condition, refers to.
const Column& get_target_column(const Table& table, const syntax::Expression& target);

}  // namespace faultline::server
