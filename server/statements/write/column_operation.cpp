#include "server/statements/write/column_operation.h"

#include <set>

#include "server/types/request_error.h"
#include "server/types/sort_key.h"
#include "server/types/values.h"

namespace faultline::server {
namespace {

using cql::TypeId;
using syntax::Expression;

std::vector<const Cell*> get_live_elements(const Row* stored, const Column& list, Seconds now) {
  std::vector<const Cell*> elements;
  if (stored == nullptr) return elements;
  for (const Cell& cell : stored->get_cells(list.id)) {
    if (cell.is_live(now)) elements.push_back(&cell);
  }
  return elements;
}

}  // namespace

const Column& get_target_column(const Table& table, const Expression& target) {
  return get_column(table, (target.parts.empty() ? target : target.parts[0]).text);
}

ColumnOperation::ColumnOperation(ExpressionCompiler& compiler, const syntax::Assignment& parsed)
    : column_(&get_target_column(compiler.get_table(), parsed.target)), kind_(parsed.kind) {
  const Column& column = *column_;
  if (column.is_in_primary_key()) {
    throw_invalid_request("PRIMARY KEY part {} cannot be set or deleted by itself", column.name);
  }
  if (parsed.target.kind != Expression::ExpressionKind::column) {
    compile_part(compiler, parsed);
  } else if (kind_ == AssignmentOperator::set) {
    if (column.type.id == TypeId::counter) {
      throw_invalid_request(
          "Cannot set the value of counter column {} (counters can only be incremented or "
          "decremented, not set)",
          column.name);
    }
    value_ = compiler.compile_value(parsed.value, column.type, column.name);
  } else if (kind_ != AssignmentOperator::remove) {
    compile_arithmetic(compiler, parsed);
  }
}

void ColumnOperation::compile_part(ExpressionCompiler& compiler, const syntax::Assignment& parsed) {
  const cql::Type& type = column_->type;
  const std::string& name = column_->name;
  const bool is_field = parsed.target.kind == Expression::ExpressionKind::field;
  if (!is_multi_cell(type) || is_field != (type.id == TypeId::udt) ||
      (type.id == TypeId::set && kind_ != AssignmentOperator::remove)) {
    throw_invalid_request("Invalid operation on {} for column {} of type {}",
                          format_display_name(parsed.target), name, cql::get_name(type));
  }
  if (is_field) {
    field_ = get_field_index(type, parsed.target.text);
  } else if (type.id == TypeId::list) {
    key_ = compiler.compile_value(parsed.target.parts[1], {TypeId::int32}, "idx(" + name + ")");
  } else {
    key_ = compiler.compile_value(parsed.target.parts[1], type.parameters[0], "key(" + name + ")");
  }
  if (kind_ == AssignmentOperator::remove) return;
  value_ = is_field ? compiler.compile_value(parsed.value, type.parameters[*field_],
                                             name + "." + parsed.target.text)
                    : compiler.compile_value(parsed.value, type.parameters.back(),
                                             "value(" + name + ")");
}

void ColumnOperation::compile_arithmetic(ExpressionCompiler& compiler,
                                         const syntax::Assignment& parsed) {
  cql::Type type = column_->type;
  const bool allowed = kind_ == AssignmentOperator::prepend
                           ? type.id == TypeId::list
                           : type.id == TypeId::counter || cql::is_collection(type.id);
  if (!allowed || type.frozen) {
    throw_invalid_request(
        "Invalid operation for column {} of type {}: only counters and non-frozen collections "
        "can be added to or subtracted from",
        column_->name, cql::get_name(type));
  }
  if (type.id == TypeId::map && kind_ == AssignmentOperator::subtract) {
    type = make_collection_type(TypeId::set, {type.parameters[0]});
  }
  value_ = compiler.compile_value(parsed.value, type, column_->name);
}

bool ColumnOperation::needs_stored_row() const {
  return column_->type.id == TypeId::list && (key_ || kind_ == AssignmentOperator::subtract);
}

void ColumnOperation::apply_operation(const EvaluationContext& scope, const CellWriter& writer,
                                      const Row* stored, Row& row) const {
  if (value_.is_unset(scope)) return;
  if (key_ || field_) {
    apply_to_part(scope, writer, stored, row);
    return;
  }
  if (kind_ == AssignmentOperator::remove) {
    writer.delete_column(row, *column_);
    return;
  }
  cql::Value value = value_(scope);
  if (kind_ == AssignmentOperator::set) {
    writer.set_column(row, *column_, std::move(value));
  } else if (column_->type.id == TypeId::counter) {
    apply_counter_delta(value, writer, row);
  } else if (value && kind_ == AssignmentOperator::subtract) {
    remove_elements(*value, writer, stored, row);
  } else if (value) {
    writer.add_elements(row, *column_, *value, kind_ == AssignmentOperator::prepend);
  }
}

void ColumnOperation::apply_to_part(const EvaluationContext& scope, const CellWriter& writer,
                                    const Row* stored, Row& row) const {
  const bool is_list = column_->type.id == TypeId::list;
  if (is_list && kind_ == AssignmentOperator::remove && key_.is_unset(scope)) return;
  const cql::Value key = field_ ? "" : key_(scope);
  if (!key || (is_list && key->empty()))
    throw_invalid_request("Invalid null key or index for {}", column_->name);

  std::string path;
  if (is_list) {
    const std::vector<const Cell*> elements = get_live_elements(stored, *column_, writer.now);
    const auto index = ByteReader(*key).read_fixed<std::int32_t>();
    if (index < 0 || static_cast<std::size_t>(index) >= elements.size()) {
      throw_invalid_request("List index {} out of bound, list has size {}", index, elements.size());
    }
    path = elements[index]->path;
  } else {
    path = field_ ? make_field_path(*field_) : make_sort_key(key_.type, *key);
  }
  const cql::Value value = value_ ? value_(scope) : std::nullopt;
  if (!value) {
    writer.delete_cell(row, column_->id, std::move(path));
    return;
  }
  const CollectionElement element{is_list ? std::string_view() : *key, *value};
  writer.put_cell(row, column_->id, element.encode_element(), std::move(path));
}

void ColumnOperation::apply_counter_delta(const cql::Value& amount, const CellWriter& writer,
                                          Row& row) const {
  if (!amount || amount->empty()) throw_invalid_request("Invalid null value for counter increment");
  auto delta = ByteReader(*amount).read_fixed<std::int64_t>();
  if (kind_ == AssignmentOperator::subtract && __builtin_sub_overflow(0, delta, &delta)) {
    throw_invalid_request("The negation of the amount overflows supported counter precision");
  }
  row.cells.push_back({.column = column_->id,
                       .kind = CellKind::counter_delta,
                       .timestamp = writer.timestamp,
                       .value = to_bytes(delta)});
}

void ColumnOperation::remove_elements(const std::string& elements, const CellWriter& writer,
                                      const Row* stored, Row& row) const {
  const std::vector<cql::ValueView> removed = cql::unpack_value(TypeId::set, elements);
  if (column_->type.id != TypeId::list) {
    for (const cql::ValueView& key : removed) {
      writer.delete_cell(row, column_->id, make_sort_key(column_->type.parameters[0], *key));
    }
    return;
  }
  const std::set<cql::ValueView> values(removed.begin(), removed.end());
  for (const Cell* cell : get_live_elements(stored, *column_, writer.now)) {
    if (values.contains(CollectionElement::decode_cell(*cell).value))
      writer.delete_cell(row, column_->id, cell->path);
  }
}

}  // namespace faultline::server
