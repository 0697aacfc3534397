// The schema of the system tables.

#include <array>

#include "server/data/encoding.h"
#include "server/schema/options.h"
#include "server/statements/define/schema_statement.h"
#include "server/system/tables.h"

namespace faultline::server {
namespace {

constexpr auto definitions = std::to_array<std::string_view>({
    R"(system.local (key text PRIMARY KEY, bootstrapped text, broadcast_address inet,
        broadcast_port int, cluster_name text, cql_version text, data_center text,
        gossip_generation int, host_id uuid, listen_address inet, listen_port int,
        native_protocol_version text, partitioner text, rack text, release_version text,
        rpc_address inet, rpc_port int, schema_version uuid, tokens set<text>,
        truncated_at map<uuid, blob>))",
    R"(system.peers (peer inet PRIMARY KEY, data_center text, host_id uuid, preferred_ip inet,
        rack text, release_version text, rpc_address inet, schema_version uuid,
        tokens set<text>))",
    R"(system.peers_v2 (peer inet, peer_port int, data_center text, host_id uuid,
        native_address inet, native_port int, preferred_ip inet, preferred_port int, rack text,
        release_version text, schema_version uuid, tokens set<text>,
        PRIMARY KEY (peer, peer_port)))",
    R"(system_schema.keyspaces (keyspace_name text PRIMARY KEY, durable_writes boolean,
        replication frozen<map<text, text>>))",
    R"(system_schema.tables (keyspace_name text, table_name text, dclocal_read_repair_chance double,
        flags frozen<set<text>>, id uuid, read_repair_chance double,
        PRIMARY KEY (keyspace_name, table_name)))",
    R"(system_schema.columns (keyspace_name text, table_name text, column_name text,
        clustering_order text, column_name_bytes blob, kind text, position int, type text,
        PRIMARY KEY (keyspace_name, table_name, column_name)))",
    R"(system_schema.dropped_columns (keyspace_name text, table_name text, column_name text,
        dropped_time timestamp, kind text, type text,
        PRIMARY KEY (keyspace_name, table_name, column_name)))",
    R"(system_schema.indexes (keyspace_name text, table_name text, index_name text, kind text,
        options frozen<map<text, text>>, PRIMARY KEY (keyspace_name, table_name, index_name)))",
    R"(system_schema.types (keyspace_name text, type_name text, field_names frozen<list<text>>,
        field_types frozen<list<text>>, PRIMARY KEY (keyspace_name, type_name)))",
    R"(system_schema.views (keyspace_name text, view_name text, base_table_id uuid,
        base_table_name text, dclocal_read_repair_chance double, id uuid,
        include_all_columns boolean, read_repair_chance double, where_clause text,
        PRIMARY KEY (keyspace_name, view_name)))",
    R"(system_schema.functions (keyspace_name text, function_name text,
        argument_types frozen<list<text>>, argument_names frozen<list<text>>, body text,
        called_on_null_input boolean, language text, return_type text,
        PRIMARY KEY (keyspace_name, function_name, argument_types)))",
    R"(system_schema.aggregates (keyspace_name text, aggregate_name text,
        argument_types frozen<list<text>>, final_func text, initcond text, return_type text,
        state_func text, state_type text,
        PRIMARY KEY (keyspace_name, aggregate_name, argument_types)))",
    R"(system_schema.triggers (keyspace_name text, table_name text, trigger_name text,
        options frozen<map<text, text>>, PRIMARY KEY (keyspace_name, table_name, trigger_name)))",
    R"(system_virtual_schema.keyspaces (keyspace_name text PRIMARY KEY))",
    R"(system_virtual_schema.tables (keyspace_name text, table_name text, comment text,
        PRIMARY KEY (keyspace_name, table_name)))",
    R"(system_virtual_schema.columns (keyspace_name text, table_name text, column_name text,
        clustering_order text, column_name_bytes blob, kind text, position int, type text,
        PRIMARY KEY (keyspace_name, table_name, column_name)))",
});

void add_option_columns(Table& table) {
  for (const TableOptionSpec& option : get_table_option_specs()) {
    cql::Type type{option.type};
    if (option.type == cql::TypeId::map) {
      const cql::TypeId values =
          option.name == "extensions" ? cql::TypeId::blob : cql::TypeId::text;
      type = {.id = option.type, .parameters = {{cql::TypeId::text}, {values}}, .frozen = true};
    }
    table.columns.push_back({std::string(option.name), type});
  }
  table.update_derived_fields();
}

Schema make_system_schema() {
  Schema schema;
  for (const std::string_view text : definitions) {
    const auto parsed = std::get<syntax::SchemaStatement>(
        syntax::parse_cql("CREATE TABLE " + std::string(text)).body);
    Keyspace& keyspace = schema.keyspaces[parsed.name.keyspace];
    keyspace.name = parsed.name.keyspace;
    Table table = make_table(parsed, keyspace);
    table.id = hash_bytes(keyspace.name + "." + table.name);
    if (keyspace.name == "system_schema" && (table.name == "tables" || table.name == "views")) {
      add_option_columns(table);
    }
    keyspace.tables[parsed.name.name] = std::make_shared<const Table>(std::move(table));
  }
  return schema;
}

}  // namespace

const Schema& get_system_schema() {
  static const Schema schema = make_system_schema();
  return schema;
}

bool is_system_keyspace(std::string_view name) {
  return name == "system" || name == "system_schema" || name == "system_virtual_schema" ||
         name == "system_views" || name == "system_auth" || name == "system_distributed" ||
         name == "system_traces";
}

}  // namespace faultline::server
