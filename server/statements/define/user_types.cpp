// CREATE, ALTER and DROP TYPE. Tables and other types hold copies of the types that they use.

#include <algorithm>

#include "base/contains.h"
#include "server/statements/define/schema_statement.h"
#include "server/types/request_error.h"
#include "server/types/values.h"

namespace faultline::server {
namespace {

using cql::Type;
using cql::TypeId;
using DdlOperation = syntax::SchemaStatement::DdlOperation;

bool uses_type(const Type& type, const std::string& name) {
  return type.name == name || std::ranges::any_of(type.parameters, [&](const Type& part) {
           return uses_type(part, name);
         });
}

void replace_copies(Type& type, const Type& changed) {
  if (type.name == changed.name) {
    type.parameters = changed.parameters;
    type.names = changed.names;
  }
  for (Type& part : type.parameters) replace_copies(part, changed);
}

void edit_fields(Type& type, const syntax::SchemaStatement& parsed, const Keyspace& keyspace) {
  const auto has_field = [&](const std::string& field) { return contains(type.names, field); };
  for (const syntax::ColumnDefinition& field : parsed.columns) {
    if (has_field(field.name) && parsed.has_column_existence_guard) continue;
    if (has_field(field.name))
      throw_invalid_request("Duplicate field name '{}' in type '{}'", field.name, type.name);
    if (field.is_static) throw_request_error(cql::ErrorCode::syntax, "A field cannot be STATIC");
    const Type field_type = resolve_declared_type(field.type, keyspace);
    if (field_type.id == TypeId::counter || (field_type.id == TypeId::udt && !field_type.frozen) ||
        uses_type(field_type, type.name)) {
      throw_invalid_request("A user type cannot contain counters, non-frozen user types or itself");
    }
    type.names.push_back(field.name);
    type.parameters.push_back(field_type);
  }
  for (const auto& [from, to] : parsed.renames) {
    if (!has_field(from) && parsed.has_column_existence_guard) continue;
    if (has_field(to))
      throw_invalid_request("Duplicate field name '{}' in type '{}'", to, type.name);
    type.names[get_field_index(type, from)] = to;
  }
}

// Propagates a change of `type` to the tables and types that use it. Rejects a DROP if there are
// any.
void update_dependents(const Type& type, const SchemaEditContext& context, Keyspace& keyspace) {
  const auto update_dependent = [&](Type& dependent, const std::string& dependent_name) {
    if (!uses_type(dependent, type.name)) return false;
    if (context.parsed.action == DdlOperation::drop)
      throw_invalid_request("Type {} is still used by {}", type.name, dependent_name);
    replace_copies(dependent, type);
    return true;
  };
  for (auto& [name, other] : keyspace.types) {
    if (name != type.name && update_dependent(other.type, name)) other.changed_at = context.time;
  }
  for (const auto& [name, stored] : keyspace.tables) {
    Table table = *stored;
    bool changed = false;
    for (Column& column : table.columns) {
      if (!update_dependent(column.type, name)) continue;
      if (column.kind == ColumnKind::partition_key && !context.parsed.columns.empty()) {
        throw_invalid_request("Cannot add a field to type {}, which is in the partition key of {}",
                              type.name, name);
      }
      changed = true;
    }
    if (changed) install_table(std::move(table), context, keyspace);
  }
}

}  // namespace

std::optional<SchemaChange> edit_type(const SchemaEditContext& context, Keyspace& keyspace) {
  const syntax::SchemaStatement& parsed = context.parsed;
  const std::string& name = parsed.name.name;
  if (cql::find_scalar_type(name))
    throw_request_error(cql::ErrorCode::syntax, "{} is a native type", name);
  if (!should_execute(parsed, keyspace.types.contains(name), "Type")) return std::nullopt;
  Type type = parsed.action == DdlOperation::create
                  ? Type{.id = TypeId::udt, .keyspace = keyspace.name, .name = name}
                  : keyspace.types.at(name).type;
  edit_fields(type, parsed, keyspace);
  update_dependents(type, context, keyspace);
  if (parsed.action == DdlOperation::drop) {
    keyspace.types.erase(name);
    context.schema.drops[keyspace.name + ":" + name] = context.time;
    return SchemaChange{"DROPPED", "TYPE", keyspace.name, name};
  }
  keyspace.types[name] = {std::move(type), context.time};
  return SchemaChange{parsed.action == DdlOperation::create ? "CREATED" : "UPDATED", "TYPE",
                      keyspace.name, name};
}

}  // namespace faultline::server
