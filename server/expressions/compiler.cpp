#include "server/expressions/compiler.h"

#include <algorithm>

#include "cql/value_text.h"
#include "server/expressions/functions.h"
#include "server/types/numbers.h"
#include "server/types/request_error.h"
#include "server/types/values.h"

namespace faultline::server {
namespace {

using cql::Type;
using cql::TypeId;
using syntax::Expression;
using ExpressionKind = Expression::ExpressionKind;

bool is_one_of(TypeId type, std::initializer_list<TypeId> types) {
  return std::ranges::find(types, type) != types.end();
}

bool accepts_literal(TypeId type, ExpressionKind literal) {
  using enum TypeId;
  switch (literal) {
    case ExpressionKind::string:
      return is_one_of(type, {ascii, text, inet, date, time, timestamp});
    case ExpressionKind::integer:
      return is_number(type) || is_one_of(type, {date, time, timestamp, duration});
    case ExpressionKind::floating:
      return is_one_of(type, {decimal, float32, float64});
    case ExpressionKind::boolean:
      return type == boolean;
    case ExpressionKind::uuid:
      return type == uuid || type == timeuuid;
    case ExpressionKind::blob:
      return type == blob;
    default:
      return type == duration;
  }
}

Term compile_literal(const Expression& literal, const Type& type, const std::string& name) {
  if (literal.kind == ExpressionKind::null) return make_constant_term(type, std::nullopt);
  try {
    if (!accepts_literal(type.id, literal.kind))
      throw cql::InvalidValueError("it is of another type");
    return make_constant_term(type, cql::parse_scalar(type.id, literal.text));
  } catch (const cql::InvalidValueError& error) {
    throw_invalid_request("Invalid constant {} for \"{}\" of type {}: {}",
                          format_display_name(literal), name, cql::get_name(type), error.what());
  }
}

TypeId infer_literal_type(const Expression& literal) {
  const auto can_parse_as = [&](TypeId type) {
    try {
      return !cql::parse_scalar(type, literal.text).empty();
    } catch (const cql::InvalidValueError&) {
      return false;
    }
  };
  switch (literal.kind) {
    case ExpressionKind::integer:
      if (can_parse_as(TypeId::int32)) return TypeId::int32;
      return can_parse_as(TypeId::bigint) ? TypeId::bigint : TypeId::varint;
    case ExpressionKind::floating:
      return TypeId::float64;
    case ExpressionKind::string:
      return TypeId::text;
    case ExpressionKind::boolean:
      return TypeId::boolean;
    case ExpressionKind::uuid:
      return literal.text[14] == '1' ? TypeId::timeuuid : TypeId::uuid;
    case ExpressionKind::blob:
      return TypeId::blob;
    case ExpressionKind::duration:
      return TypeId::duration;
    default:
      throw_invalid_request("Cannot infer type for term {}; give it one, as in (int)?",
                            format_display_name(literal));
  }
}

Term make_composite_term(Type type, std::vector<Term> parts) {
  return {type, [type, parts = std::move(parts)](const EvaluationContext& scope) {
            std::vector<cql::Value> values;
            values.reserve(parts.size());
            for (const Term& part : parts) values.push_back(part ? part(scope) : std::nullopt);
            return cql::Value(compose_value(type, values));
          }};
}

Term coerce_term(Term term, const Type& type, const Expression& expression,
                 const std::string& name) {
  if (!is_assignable(term.type, type)) {
    throw_invalid_request("Type error: cannot assign {} (type {}) to {} (type {})",
                          format_display_name(expression), cql::get_name(term.type), name,
                          cql::get_name(type));
  }
  term.type = type;
  return term;
}

}  // namespace

bool has_intrinsic_type(const Expression& expression) {
  if (expression.kind == ExpressionKind::call)
    return normalize_function_name(expression) != "fromjson";
  if (expression.kind == ExpressionKind::operation)
    return std::ranges::any_of(expression.parts, has_intrinsic_type);
  if (expression.kind == ExpressionKind::tuple)
    return std::ranges::all_of(expression.parts, has_intrinsic_type);
  return expression.kind >= ExpressionKind::type_hint;
}

Term ExpressionCompiler::compile_value(const Expression& expression, const Type& type,
                                       const std::string& name) {
  if (expression.kind < ExpressionKind::marker) return compile_literal(expression, type, name);
  if (expression.kind == ExpressionKind::marker) return compile_marker(expression, type, name);
  if (expression.kind == ExpressionKind::udt_literal)
    return compile_udt_literal(expression, type, name);
  if (expression.kind < ExpressionKind::udt_literal)
    return compile_composite(expression, type, name);
  Term term;
  if (expression.kind == ExpressionKind::call) {
    term = compile_call(*this, expression, &type);
  } else if (expression.kind == ExpressionKind::operation) {
    term = compile_arithmetic(expression, &type);
  } else {
    term = compile_selector(expression);
  }
  return coerce_term(std::move(term), type, expression, name);
}

Term ExpressionCompiler::compile_selector(const Expression& expression, bool infer_literal_types) {
  const std::vector<Expression>& parts = expression.parts;
  switch (expression.kind) {
    case ExpressionKind::column:
      return compile_column(expression.text);
    case ExpressionKind::call:
      return compile_call(*this, expression, nullptr);
    case ExpressionKind::operation:
      return compile_arithmetic(expression, nullptr);
    case ExpressionKind::element:
      return compile_element(expression);
    case ExpressionKind::type_hint:
      return compile_value(parts[0], resolve_type(expression.type[0], keyspace_), "[selection]");
    case ExpressionKind::cast:
      return compile_cast(compile_selector(parts[0], true),
                          resolve_type(expression.type[0], keyspace_));
    case ExpressionKind::field: {
      const Term container = compile_selector(parts[0]);
      const std::size_t index = get_field_index(container.type, expression.text);
      return map_term(container, container.type.parameters[index],
                      [index](const std::string& value) { return get_field(value, index); });
    }
    case ExpressionKind::tuple: {
      if (parts.size() == 1) return compile_selector(parts[0], infer_literal_types);
      Type tuple{.id = TypeId::tuple, .frozen = true};
      std::vector<Term> terms;
      for (const Expression& part : parts) {
        tuple.parameters.push_back(
            terms.emplace_back(compile_selector(part, infer_literal_types)).type);
      }
      return make_composite_term(tuple, std::move(terms));
    }
    default:
      if (infer_literal_types)
        return compile_value(expression, {infer_literal_type(expression)}, "[selection]");
      if (std::ranges::any_of(parts, has_intrinsic_type))
        throw_unsupported("collections of selectors");
      throw_invalid_request(
          "Cannot infer type for term {} in selection clause (try using a cast to force a type)",
          format_display_name(expression));
  }
}

Term ExpressionCompiler::compile_in_list(const Expression& expression, const Type& type,
                                         const std::string& name) {
  const Type list = make_collection_type(TypeId::list, {type});
  if (expression.kind == ExpressionKind::marker)
    return compile_marker(expression, list, "in(" + name + ")");
  std::vector<Term> terms;
  for (const Expression& part : expression.parts) terms.push_back(compile_value(part, type, name));
  // Unlike a stored list, an IN list may contain nulls.
  return {list, [terms = std::move(terms)](const EvaluationContext& scope) {
            std::vector<cql::Value> values;
            values.reserve(terms.size());
            for (const Term& term : terms) values.push_back(term(scope));
            return cql::Value(cql::pack_value(TypeId::list, {values.begin(), values.end()}));
          }};
}

Term ExpressionCompiler::compile_marker(const Expression& marker, const Type& type,
                                        const std::string& name) {
  const std::string& marker_name = marker.text.empty() ? name : marker.text;
  variables_.at(marker.marker) = {table_.keyspace, table_.name, marker_name, type};
  return {type,
          [index = marker.marker, marker_name](const EvaluationContext& scope) {
            if (scope.bindings[index].unset)
              throw_invalid_request("Invalid unset value for {}", marker_name);
            return scope.bindings[index].value;
          },
          marker.marker};
}

Term ExpressionCompiler::compile_composite(const Expression& literal, const Type& type,
                                           const std::string& name) {
  const std::vector<Expression>& parts = literal.parts;
  if (literal.kind == ExpressionKind::tuple && parts.size() == 1 && type.id != TypeId::tuple) {
    return compile_value(parts[0], type, name);
  }
  bool is_compatible = false;
  if (literal.kind == ExpressionKind::list) {
    is_compatible = type.id == TypeId::list;
  } else if (literal.kind == ExpressionKind::map) {
    is_compatible = type.id == TypeId::map;
  } else if (literal.kind == ExpressionKind::set) {
    is_compatible = type.id == TypeId::set || (type.id == TypeId::map && parts.empty());
  } else {
    is_compatible = (type.id == TypeId::tuple || type.id == TypeId::udt) &&
                    parts.size() <= type.parameters.size();
  }
  if (!is_compatible) {
    throw_invalid_request("Invalid literal {} for {} of type {}", format_display_name(literal),
                          name, cql::get_name(type));
  }
  std::vector<Term> terms;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const bool is_key = literal.kind == ExpressionKind::map && i % 2 == 0;
    const char* const prefix = is_key ? "key(" : "value(";
    const std::string part = literal.kind == ExpressionKind::tuple ? fmt::format("{}[{}]", name, i)
                                                                   : prefix + name + ")";
    terms.push_back(compile_value(parts[i], get_part_type(type, i), part));
  }
  return make_composite_term(type, std::move(terms));
}

Term ExpressionCompiler::compile_udt_literal(const Expression& literal, const Type& type,
                                             const std::string& name) {
  if (type.id != TypeId::udt) {
    throw_invalid_request("Invalid user type literal for {} of type {}", name, cql::get_name(type));
  }
  std::vector<Term> fields(type.parameters.size());
  for (std::size_t i = 0; i < literal.parts.size(); i += 2) {
    const std::string& field = literal.parts[i].text;
    const std::size_t index = get_field_index(type, field);
    fields[index] = compile_value(literal.parts[i + 1], type.parameters[index], name + "." + field);
  }
  return make_composite_term(type, std::move(fields));
}

Term ExpressionCompiler::compile_column(const std::string& name) {
  const Column* column = &get_column(table_, name);
  columns_read.insert(column);
  return {.type = column->type,
          .evaluate =
              [column](const EvaluationContext& scope) {
                return scope.row == nullptr ? std::nullopt : scope.row->get_value(*column);
              },
          .column = column};
}

Term ExpressionCompiler::compile_element(const Expression& element) {
  const Term container = compile_selector(element.parts[0]);
  if (container.type.id != TypeId::set && container.type.id != TypeId::map) {
    throw_invalid_request("Element selection is only allowed on sets and maps, which {} is not",
                          format_display_name(element.parts[0]));
  }
  const std::string name = "key(" + format_display_name(element.parts[0]) + ")";
  const Term key = compile_value(element.parts[1], container.type.parameters[0], name);
  return {container.type.parameters.back(), [container, key](const EvaluationContext& scope) {
            const cql::Value key_value = key(scope);
            if (!key_value) throw_invalid_request("Invalid null value for element selection");
            const cql::Value collection = container(scope);
            return collection ? cql::Value(find_element(container.type, *collection, *key_value))
                              : std::nullopt;
          }};
}

// A literal takes the type of the other operand or `expected_type` if possible, else its inferred
// type.
Term ExpressionCompiler::compile_arithmetic(const Expression& operation,
                                            const Type* expected_type) {
  const std::vector<Expression>& parts = operation.parts;
  std::vector<Term> operands(parts.size());
  std::optional<TypeId> hint_type;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (!has_intrinsic_type(parts[i])) continue;
    operands[i] = compile_selector(parts[i]);
    hint_type = operands[i].type.id;
  }
  if (!hint_type && expected_type != nullptr) hint_type = expected_type->id;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (operands[i]) continue;
    const bool is_time = hint_type == TypeId::timestamp || hint_type == TypeId::date;
    const bool is_literal =
        parts[i].kind > ExpressionKind::null && parts[i].kind < ExpressionKind::marker;
    const bool uses_hint_type =
        hint_type &&
        (!is_literal || (expected_type != nullptr && accepts_literal(*hint_type, parts[i].kind)));
    if (is_time && i == 1) {
      operands[i] = compile_value(parts[i], {TypeId::duration}, "arg1");
    } else {
      operands[i] = uses_hint_type ? compile_value(parts[i], {*hint_type}, fmt::format("arg{}", i))
                                   : compile_selector(parts[i], true);
    }
  }
  return compile_operation(operation.text[0], std::move(operands));
}

}  // namespace faultline::server
