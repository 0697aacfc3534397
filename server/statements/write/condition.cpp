#include "server/statements/write/condition.h"

#include <algorithm>

#include "server/statements/restrictions.h"
#include "server/statements/write/column_operation.h"
#include "server/types/request_error.h"
#include "server/types/values.h"

namespace faultline::server {

using cql::TypeId;

ColumnCondition::ColumnCondition(ExpressionCompiler& compiler, const syntax::Relation& parsed)
    : column_(&get_target_column(compiler.get_table(), parsed.left)),
      op_(parsed.op),
      type_(column_->type) {
  const cql::Type& column_type = column_->type;
  std::string name = column_->name;
  if (column_->is_in_primary_key())
    throw_invalid_request("PRIMARY KEY column '{}' cannot have IF conditions", name);
  if (column_type.id == TypeId::counter)
    throw_invalid_request("Conditions on counters are not supported");

  if (parsed.left.kind == syntax::Expression::ExpressionKind::field) {
    field_ = get_field_index(column_type, parsed.left.text);
    type_ = column_type.parameters[*field_];
    name += "." + parsed.left.text;
  } else if (parsed.left.kind == syntax::Expression::ExpressionKind::element) {
    if (column_type.id != TypeId::list && column_type.id != TypeId::map) {
      throw_invalid_request("Invalid element access syntax for column {} of type {}", name,
                            cql::get_name(column_type));
    }
    key_ = column_type.id == TypeId::list
               ? compiler.compile_value(parsed.left.parts[1], {TypeId::int32}, "idx(" + name + ")")
               : compiler.compile_value(parsed.left.parts[1], column_type.parameters[0],
                                        "key(" + name + ")");
    type_ = column_type.parameters.back();
    name = "value(" + name + ")";
  }
  if ((field_ || key_) && Restriction{.op = op_}.is_containment()) {
    throw_request_error(cql::ErrorCode::syntax, "A condition on part of {} cannot be CONTAINS",
                        column_->name);
  }
  const cql::Type& operand = get_operand_type(type_, op_, name);
  value_ = op_ == RelationOperator::in ? compiler.compile_in_list(parsed.right, operand, name)
                                       : compiler.compile_value(parsed.right, operand, name);
}

ColumnCondition::BoundCondition ColumnCondition::bind_values(const EvaluationContext& scope) const {
  BoundCondition bound{this};
  if (key_) {
    bound.key = key_(scope);
    const bool is_index = column_->type.id == TypeId::list;
    if (!bound.key || (is_index && (bound.key->empty() || ((*bound.key)[0] & 0x80) != 0))) {
      throw_invalid_request("Invalid null key or negative index for an element of {}",
                            column_->name);
    }
  }
  cql::Value value = value_(scope);
  if (op_ != RelationOperator::in) {
    bound.operands.push_back(std::move(value));
  } else if (!value) {
    throw_invalid_request("Invalid null list in IN condition");
  } else {
    for (const cql::ValueView& item : cql::unpack_value(TypeId::list, *value)) {
      bound.operands.emplace_back(item);
    }
  }
  for (cql::Value& operand : bound.operands) {
    // A collection without elements has no cells, and so is null.
    const bool is_entire_collection = !key_ && !field_ && is_multi_cell(type_) &&
                                      cql::is_collection(type_.id) &&
                                      op_ < RelationOperator::contains;
    if (is_entire_collection && operand == cql::pack_value(type_.id, {})) operand.reset();
    if (!operand && op_ != RelationOperator::equal && op_ != RelationOperator::not_equal &&
        op_ != RelationOperator::in) {
      throw_invalid_request("Invalid comparison with null for column {}", column_->name);
    }
  }
  return bound;
}

bool ColumnCondition::BoundCondition::is_satisfied(const RowView& row) const {
  std::string scratch;
  cql::ValueView value = row.get_value(*condition->column_, scratch);
  if (value && key) value = find_element(condition->column_->type, *value, *key);
  if (value && condition->field_) value = get_field(*value, *condition->field_);

  const RelationOperator op = condition->op_;
  return std::ranges::any_of(operands, [&](const cql::Value& operand) {
    if (value && operand) return satisfies_operator(condition->type_, *value, op, {&*operand, 1});
    return (!value && !operand) != (op == RelationOperator::not_equal);
  });
}

}  // namespace faultline::server
