#pragma once

#include <optional>
#include <set>
#include <string>

#include "server/statements/statement.h"

// CREATE, ALTER and DROP. All of these throw `RequestError`.
namespace faultline::server {

StatementPtr plan_schema_statement(syntax::SchemaStatement parsed, const NameResolver& resolver);

// The inputs of one DDL statement, which modifies a copy of the schema.
struct SchemaEditContext {
  const syntax::SchemaStatement& parsed;  // with its keyspace filled in
  Schema& schema;
  Timestamp time;  // later than every timestamp in `schema`
  Timestamp wall_clock;
  std::set<std::string> datacenters;
  TableId new_table_id;
};

// Each returns nullopt if IF EXISTS or IF NOT EXISTS made the statement a no-op.
std::optional<SchemaChange> edit_keyspace(const SchemaEditContext& context);
std::optional<SchemaChange> edit_table(const SchemaEditContext& context, Keyspace& keyspace);
std::optional<SchemaChange> edit_index(const SchemaEditContext& context, Keyspace& keyspace);
std::optional<SchemaChange> edit_type(const SchemaEditContext& context, Keyspace& keyspace);

// Returns false if IF [NOT] EXISTS makes `parsed` a no-op. Throws if `exists` conflicts with a
// statement that has no such clause.
bool should_execute(const syntax::SchemaStatement& parsed, bool exists, std::string_view object);
void check_name(std::string_view object, const std::string& name);
// Resolves the type of a new column or field, and checks its depth and size limits.
cql::Type resolve_declared_type(const syntax::TypeName& name, const Keyspace& keyspace);

Table make_table(const syntax::SchemaStatement& parsed, const Keyspace& keyspace);
// Updates the derived fields of a new or altered `table`, validates it and stores it in `keyspace`.
void install_table(Table table, const SchemaEditContext& context, Keyspace& keyspace);

}  // namespace faultline::server
