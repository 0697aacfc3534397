// The rows of the system tables.

#include <algorithm>
#include <array>
#include <map>

#include "cql/value_text.h"
#include "server/data/encoding.h"
#include "server/data/merge.h"
#include "server/grammar/tokens.h"
#include "server/schema/options.h"
#include "server/statements/write/cell_writer.h"
#include "server/storage/local_read.h"
#include "server/system/tables.h"
#include "server/types/values.h"

namespace faultline::server {
namespace {

using cql::TypeId;
// Values by column name. Columns that the table does not have are ignored.
using SystemRow = std::map<std::string_view, std::string>;
using SystemRows = std::vector<SystemRow>;

constexpr std::int32_t storage_port = 7000;
constexpr auto kind_names =
    std::to_array<std::string_view>({"partition_key", "clustering", "static", "regular"});

std::string make_text_collection(TypeId collection, const std::vector<std::string>& parts) {
  const std::vector<cql::Type> text(collection == TypeId::map ? 2 : 1, {TypeId::text});
  return compose_value(make_collection_type(collection, text),
                       std::vector<cql::ValueView>(parts.begin(), parts.end()));
}

std::string make_text_map(const TextMap& map) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : map) parts.insert(parts.end(), {key, value});
  return make_text_collection(TypeId::map, parts);
}

SystemRows make_node_rows(const StatementServices& services, bool local) {
  std::vector<NodeDescription> nodes = services.coordinator.get_nodes();
  nodes[0].schema_version = services.catalog.get_version();
  SystemRows rows;
  for (const NodeDescription& node :
       local ? std::span(nodes).first(1) : std::span(nodes).subspan(1)) {
    std::vector<std::string> tokens;
    for (const Token token : node.node_info.tokens) tokens.push_back(std::to_string(token));
    const std::string address = to_bytes(node.address);
    const std::string cql_address =
        node.cql.address.empty() ? address : cql::parse_scalar(TypeId::inet, node.cql.address);
    const std::string cql_port = to_bytes<std::int32_t>(node.cql.port);
    rows.push_back({{"key", "local"},
                    {"bootstrapped", "COMPLETED"},
                    {"cluster_name", services.coordinator.get_cluster_name()},
                    {"cql_version", std::string(cql_version)},
                    {"native_protocol_version", "4"},
                    {"partitioner", "org.apache.cassandra.dht.Murmur3Partitioner"},
                    {"release_version", std::string(release_version)},
                    {"peer", address},
                    {"peer_port", to_bytes(storage_port)},
                    {"broadcast_address", address},
                    {"broadcast_port", to_bytes(storage_port)},
                    {"listen_address", cql_address},
                    {"listen_port", to_bytes(storage_port)},
                    {"rpc_address", cql_address},
                    {"rpc_port", cql_port},
                    {"native_address", cql_address},
                    {"native_port", cql_port},
                    {"data_center", node.node_info.dc},
                    {"rack", node.node_info.rack},
                    {"host_id", node.host_id},
                    {"schema_version", node.schema_version},
                    {"tokens", make_text_collection(TypeId::set, tokens)}});
  }
  return rows;
}

SystemRow make_table_row(const Table& table) {
  std::vector<std::string> flags{"compound"};
  if (table.has_counters) flags.emplace_back("counter");
  const std::string id = to_bytes(table.id);
  SystemRow fields{{"id", id + to_bytes(hash_bytes(id))},
                   {"flags", make_text_collection(TypeId::set, flags)},
                   {"dclocal_read_repair_chance", to_bytes<std::int64_t>(0)},
                   {"read_repair_chance", to_bytes<std::int64_t>(0)}};
  for (const TableOptionSpec& option : get_table_option_specs()) {
    const Property& value = get_option_value(table, option);
    // Cassandra leaves these null at their defaults, for compatibility with older tools.
    const bool is_newer = option.type == TypeId::boolean || option.name == "memtable";
    if (is_newer && value.text == option.default_value.text) continue;
    fields[option.name] =
        value.is_map ? make_text_map(value.map) : cql::parse_scalar(option.type, value.text);
  }
  return fields;
}

SystemRow make_column_row(const Column& column) {
  std::string clustering_order = "none";
  if (column.kind == ColumnKind::clustering) clustering_order = column.descending ? "desc" : "asc";
  return {{"column_name", column.name},
          {"column_name_bytes", column.name},
          {"clustering_order", clustering_order},
          {"kind", std::string(kind_names.at(static_cast<std::size_t>(column.kind)))},
          {"position", to_bytes<std::int32_t>(column.position)},
          {"type", cql::get_name(column.type)}};
}

SystemRows make_schema_rows(const Table& table, std::string_view system_table) {
  SystemRows rows;
  if (system_table == "tables") rows.push_back(make_table_row(table));
  if (system_table == "columns")
    std::ranges::transform(table.columns, std::back_inserter(rows), make_column_row);
  for (const DroppedColumn& dropped : table.dropped) {
    if (system_table != "dropped_columns") break;
    rows.emplace_back(make_column_row(dropped.column))["dropped_time"] =
        to_bytes(dropped.dropped_at / 1000);
  }
  for (const IndexDefinition& index : table.indexes) {
    if (system_table != "indexes") break;
    TextMap options = index.options;
    options["target"] = format_index_target(index);
    if (index.storage_attached) options["class_name"] = "sai";
    rows.push_back({{"index_name", index.name},
                    {"kind", index.storage_attached ? "CUSTOM" : "COMPOSITES"},
                    {"options", make_text_map(options)}});
  }
  for (SystemRow& row : rows) row["table_name"] = table.name;
  return rows;
}

SystemRows make_schema_rows(const Keyspace& keyspace, std::string_view system_table) {
  SystemRows rows;
  if (system_table == "keyspaces") {
    rows.push_back({{"durable_writes", to_bytes<std::uint8_t>(keyspace.durable_writes)},
                    {"replication", make_text_map(get_replication_options(keyspace))}});
  }
  for (const auto& [name, user_type] : keyspace.types) {
    if (system_table != "types") break;
    std::vector<std::string> types;
    for (const cql::Type& field : user_type.type.parameters) types.push_back(cql::get_name(field));
    rows.push_back({{"type_name", name},
                    {"field_names", make_text_collection(TypeId::list, user_type.type.names)},
                    {"field_types", make_text_collection(TypeId::list, types)}});
  }
  for (const auto& [name, table] : keyspace.tables) {
    std::ranges::move(make_schema_rows(*table, system_table), std::back_inserter(rows));
  }
  for (SystemRow& row : rows) row["keyspace_name"] = keyspace.name;
  return rows;
}

SystemRows make_system_rows(const StatementServices& services, const Table& table) {
  if (table.keyspace == "system") return make_node_rows(services, table.name == "local");
  SystemRows rows;
  for (const Schema* schema : {&get_system_schema(), &services.catalog.get_schema()}) {
    for (const auto& [name, keyspace] : schema->keyspaces) {
      if ((name == "system_virtual_schema") != (table.keyspace == "system_virtual_schema"))
        continue;
      std::ranges::move(make_schema_rows(keyspace, table.name), std::back_inserter(rows));
    }
  }
  return rows;
}

Partition to_partition(const Table& table, const SystemRow& fields) {
  ListPathGenerator list_paths;
  const CellWriter writer{.list_paths = list_paths};
  Partition partition{PartitionKey::make_from_bytes(fields.at(table.columns[0].name))};
  Row& row = partition.rows.emplace_back();
  writer.put_cell(row, row_marker, "");
  for (const Column& column : table.columns) {
    const auto field = fields.find(column.name);
    if (field == fields.end() || (field->second.empty() && column.type.id == TypeId::uuid))
      continue;
    if (column.kind == ColumnKind::clustering) append_clustering(row, column, field->second);
    if (!column.is_in_primary_key()) writer.set_column(row, column, field->second);
  }
  normalize_row(row);
  return partition;
}

}  // namespace

TextMap get_replication_options(const Keyspace& keyspace) {
  const std::string package = "org.apache.cassandra.locator.";
  const Replication& replication = keyspace.replication;
  if (is_system_keyspace(keyspace.name)) return {{"class", package + "LocalStrategy"}};
  if (replication.strategy == ReplicationStrategy::simple) {
    return {{"class", package + "SimpleStrategy"},
            {"replication_factor", std::to_string(replication.factor)}};
  }
  TextMap options{{"class", package + "NetworkTopologyStrategy"}};
  for (const auto& [name, factor] : replication.per_dc) options[name] = std::to_string(factor);
  return options;
}

std::string format_index_target(const IndexDefinition& index) {
  const std::string column = quote_identifier(index.column);
  return index.target.empty() ? column : index.target + "(" + column + ")";
}

ReadResult read_system_table(const StatementServices& services, const ReadCommand& command) {
  std::map<PartitionKey, Partition> partitions;
  for (const SystemRow& fields : make_system_rows(services, *command.table)) {
    Partition row = to_partition(*command.table, fields);
    Partition& partition = partitions.try_emplace(row.key, Partition{row.key}).first->second;
    merge_partitions(partition, std::move(row));
  }
  LocalReadBuilder read(command, no_limit);
  for (const auto& [key, partition] : partitions) {
    const bool is_selected = command.key ? key == *command.key
                                         : key.token >= command.tokens.first &&
                                               key.token <= command.tokens.last &&
                                               (!command.after || key >= command.after->key);
    const Partition* version = &partition;
    if (is_selected && !read.add_partition({&version, 1})) break;
  }
  return read.take_result();
}

}  // namespace faultline::server
