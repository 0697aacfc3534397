#include "server/statements/define/schema_statement.h"

#include <algorithm>

#include "server/types/request_error.h"

namespace faultline::server {
namespace {

using DdlOperation = syntax::SchemaStatement::DdlOperation;
using ObjectType = syntax::SchemaStatement::ObjectType;

// Returns a timestamp later than all in `schema`, so that a change takes effect despite clock skew.
Timestamp compute_change_timestamp(const Schema& schema, Timestamp wall_clock) {
  Timestamp latest = wall_clock;
  for (const auto& [name, dropped_at] : schema.drops) latest = std::max(latest, dropped_at);
  for (const auto& [keyspace_name, keyspace] : schema.keyspaces) {
    latest = std::max(latest, keyspace.changed_at);
    for (const auto& [name, table] : keyspace.tables) latest = std::max(latest, table->changed_at);
    for (const auto& [name, type] : keyspace.types) latest = std::max(latest, type.changed_at);
  }
  return latest + 1;
}

std::optional<SchemaChange> apply_schema_edit(const SchemaEditContext& context) {
  const syntax::SchemaStatement& parsed = context.parsed;
  if (parsed.object == ObjectType::keyspace) return edit_keyspace(context);
  const auto keyspace = context.schema.keyspaces.find(parsed.name.keyspace);
  if (keyspace == context.schema.keyspaces.end()) {
    if (parsed.has_existence_guard && parsed.action != DdlOperation::create) return std::nullopt;
    throw_invalid_request("Keyspace '{}' doesn't exist", parsed.name.keyspace);
  }
  if (parsed.object == ObjectType::table) return edit_table(context, keyspace->second);
  if (parsed.object == ObjectType::index) return edit_index(context, keyspace->second);
  return edit_type(context, keyspace->second);
}

class SchemaChangePlan : public StatementPlan {
 public:
  explicit SchemaChangePlan(syntax::SchemaStatement parsed) : parsed_(std::move(parsed)) {}

  void execute_statement(StatementServices& services, QueryOptions,
                         ReplyChannel reply) const override {
    Host& host = services.context.host;
    Schema schema = services.catalog.get_schema();
    SchemaEditContext context{parsed_, schema,
                              compute_change_timestamp(schema, host.get_wall_clock()),
                              host.get_wall_clock()};
    for (const NodeDescription& node : services.coordinator.get_nodes()) {
      context.datacenters.insert(node.node_info.dc);
    }
    context.new_table_id = host.get_random().next_uint64() | 1;
    const std::optional<SchemaChange> change = apply_schema_edit(context);
    if (!change) {
      reply(nullptr);
      return;
    }
    services.catalog.update_schema(
        std::move(schema), [reply, change = *change](const Status& status) {
          if (status.is_ok()) {
            reply({.kind = cql::ResultKind::schema_change, .change = &change});
            return;
          }
          const cql::Error error{.code = cql::ErrorCode::server, .message = status.get_message()};
          reply(&error);
        });
  }

 private:
  syntax::SchemaStatement parsed_;
};

void check_type_size(const cql::Type& type, int depth, std::size_t& part_count) {
  constexpr int max_depth = 60;
  constexpr std::size_t max_part_count = 10'000;
  ++part_count;
  if (depth > max_depth || part_count > max_part_count) {
    throw_invalid_request("A type may be nested {} deep, and have {} parts in all", max_depth,
                          max_part_count);
  }
  for (const cql::Type& part : type.parameters) check_type_size(part, depth + 1, part_count);
}

}  // namespace

StatementPtr plan_schema_statement(syntax::SchemaStatement parsed, const NameResolver& resolver) {
  parsed.name.keyspace = std::string(resolver.resolve_keyspace_name(parsed.name));
  require_user_keyspace(parsed.name.keyspace);
  return std::make_shared<SchemaChangePlan>(std::move(parsed));
}

bool should_execute(const syntax::SchemaStatement& parsed, bool exists, std::string_view object) {
  if (exists != (parsed.action == DdlOperation::create)) return true;
  if (parsed.has_existence_guard) return false;
  const syntax::QualifiedName& name = parsed.name;
  const std::string qualified_name = name.keyspace + (name.name.empty() ? "" : "." + name.name);
  if (!exists) throw_invalid_request("{} '{}' doesn't exist", object, qualified_name);
  throw RequestError({.code = parsed.object == ObjectType::type ? cql::ErrorCode::invalid
                                                                : cql::ErrorCode::already_exists,
                      .message = fmt::format("{} '{}' already exists", object, qualified_name),
                      .keyspace = name.keyspace,
                      .table = name.name});
}

void check_name(std::string_view object, const std::string& name) {
  constexpr std::size_t max_keyspace_name_length = 48;
  constexpr std::size_t max_table_name_length = 222;
  const std::size_t max_length =
      object == "Keyspace" ? max_keyspace_name_length : max_table_name_length;
  const auto is_word_character = [](unsigned char character) {
    return std::isalnum(character) != 0 || character == '_';
  };
  if (name.size() <= max_length && std::ranges::all_of(name, is_word_character)) return;
  throw_request_error(object == "Table" ? cql::ErrorCode::config : cql::ErrorCode::invalid,
                      "{} name must be at most {} letters, digits and underscores (got \"{}\")",
                      object, max_length, name);
}

cql::Type resolve_declared_type(const syntax::TypeName& name, const Keyspace& keyspace) {
  cql::Type type = resolve_type(name, &keyspace);
  std::size_t part_count = 0;
  check_type_size(type, 1, part_count);
  return type;
}

}  // namespace faultline::server
