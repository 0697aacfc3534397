// Resolves type and column names, and formats the names of result columns.

#include "base/names.h"
#include "base/text.h"
#include "server/expressions/compiler.h"
#include "server/types/request_error.h"

namespace faultline::server {
namespace {

using cql::TypeId;
using syntax::Expression;
using ExpressionKind = Expression::ExpressionKind;

void freeze_type(cql::Type& type) {
  type.frozen = !type.parameters.empty();
  for (cql::Type& part : type.parameters) freeze_type(part);
}

cql::Type resolve_nested_type(const syntax::TypeName& type_name, const Keyspace* keyspace,
                              bool in_frozen) {
  const std::string& name = type_name.name.name;
  if (type_name.parameters.empty()) {
    const std::string& type_keyspace = type_name.name.keyspace;
    if (const auto id = cql::find_scalar_type(name); id && type_keyspace.empty()) return {*id};
    if (keyspace != nullptr && (type_keyspace.empty() || type_keyspace == keyspace->name)) {
      const auto found = keyspace->types.find(name);
      if (found != keyspace->types.end()) return found->second.type;
    }
    throw_invalid_request("Unknown type {}", name);
  }
  if (name == "frozen") {
    cql::Type type = resolve_nested_type(type_name.parameters[0], keyspace, true);
    if (type.parameters.empty()) {
      throw_request_error(cql::ErrorCode::syntax,
                          "frozen<> is only for collections, tuples and user types");
    }
    freeze_type(type);
    return type;
  }

  cql::Type type{TypeId::tuple};
  if (name == "list") type.id = TypeId::list;
  if (name == "set") type.id = TypeId::set;
  if (name == "map") type.id = TypeId::map;
  in_frozen |= type.id == TypeId::tuple;
  for (const syntax::TypeName& parameter : type_name.parameters) {
    const cql::Type& part =
        type.parameters.emplace_back(resolve_nested_type(parameter, keyspace, in_frozen));
    if (part.id == TypeId::counter)
      throw_invalid_request("Counters are not allowed inside a {}", name);
    if (!in_frozen && is_multi_cell(part)) {
      throw_invalid_request("Non-frozen collections and user types are not allowed inside a {}",
                            name);
    }
  }
  if ((type.id == TypeId::set || type.id == TypeId::map) &&
      type.parameters[0].id == TypeId::duration) {
    throw_invalid_request("Durations are not allowed inside sets or as map keys");
  }
  if (type.id == TypeId::tuple) freeze_type(type);
  return type;
}

std::string format_display_name(const syntax::TypeName& type) {
  std::vector<std::string> parts;
  for (const syntax::TypeName& part : type.parameters) parts.push_back(format_display_name(part));
  return type.name.name + (parts.empty() ? "" : "<" + join_text(parts, ", ") + ">");
}

std::string format_call_name(const Expression& call, const std::string& arguments) {
  if (call.text == "count" && (call.parts.empty() || arguments == "1")) return "count";
  const bool is_special = call.text == "ttl" || call.text.ends_with("writetime");
  return (is_special ? "" : "system.") + call.text + "(" + arguments + ")";
}

}  // namespace

cql::Type resolve_type(const syntax::TypeName& name, const Keyspace* keyspace) {
  return resolve_nested_type(name, keyspace, false);
}

const Column& get_column(const Table& table, const std::string& name) {
  if (const Column* column = table.find_column(name)) return *column;
  const std::optional<std::string> suggestion = find_nearest_name(name, get_names(table.columns));
  throw_invalid_request("Undefined column name {} in table {}.{}{}", name, table.keyspace,
                        table.name, suggestion ? "; did you mean " + *suggestion + "?" : "");
}

std::string format_display_name(const Expression& expression) {
  std::vector<std::string> parts;
  for (const Expression& part : expression.parts) parts.push_back(format_display_name(part));
  const std::string& text = expression.text;
  switch (expression.kind) {
    case ExpressionKind::string:
      return "'" + text + "'";
    case ExpressionKind::marker:
      return "?";
    case ExpressionKind::list:
      return "[" + join_text(parts, ", ") + "]";
    case ExpressionKind::set:
    case ExpressionKind::map:
    case ExpressionKind::udt_literal:
      return "{" + join_text(parts, ", ") + "}";
    case ExpressionKind::tuple:
      return "(" + join_text(parts, ", ") + ")";
    case ExpressionKind::type_hint:
      return "(" + format_display_name(expression.type[0]) + ")" + parts[0];
    case ExpressionKind::cast:
      return "cast(" + parts[0] + " as " + format_display_name(expression.type[0]) + ")";
    case ExpressionKind::call:
      return format_call_name(expression, join_text(parts, ", "));
    case ExpressionKind::operation:
      return parts.size() == 1 ? "-" + parts[0] : join_text(parts, " " + text + " ");
    case ExpressionKind::field:
      return parts[0] + "." + text;
    case ExpressionKind::element:
      return parts[0] + "[" + parts[1] + "]";
    default:
      return text;
  }
}

}  // namespace faultline::server
