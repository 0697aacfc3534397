#include "server/system/describe.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "cql/value_text.h"
#include "server/grammar/tokens.h"
#include "server/schema/options.h"
#include "server/system/tables.h"
#include "server/types/request_error.h"

namespace faultline::server {
namespace {

using cql::TypeId;

// A result row: the keyspace, the object type, the object name and the CREATE statement.
using DescribeRow = std::vector<std::string>;
using DescribeRows = std::vector<DescribeRow>;

std::string format_cql_literal(const std::string& text) {
  return cql::format_literal({TypeId::text}, text);
}

std::string format_cql_literal(const TextMap& map) {
  std::vector<std::string> entries;
  for (const auto& [key, value] : map)
    entries.push_back(format_cql_literal(key) + ": " + format_cql_literal(value));
  return "{" + join_text(entries, ", ") + "}";
}

std::string format_qualified_name(const std::string& keyspace, const std::string& name) {
  return quote_identifier(keyspace) + "." + quote_identifier(name);
}

std::string format_primary_key(const Table& table) {
  std::vector<std::string> names;
  for (const Column& column : table.get_partition_key_columns())
    names.push_back(quote_identifier(column.name));
  if (names.size() > 1) names = {"(" + join_text(names, ", ") + ")"};
  for (const Column& column : table.get_clustering_columns())
    names.push_back(quote_identifier(column.name));
  return "PRIMARY KEY (" + join_text(names, ", ") + ")";
}

std::string format_create_table(const Table& table) {
  std::vector<std::string> lines;
  std::vector<std::string> orders;
  std::vector<Column> columns = table.columns;
  std::ranges::stable_sort(columns, {}, [](const Column& column) {
    return std::pair(column.kind, is_multi_cell(column.type));
  });
  for (const Column& column : columns) {
    const std::string name = quote_identifier(column.name);
    lines.push_back(name + " " + cql::get_name(column.type) +
                    (column.is_static() ? " static" : ""));
    if (column.kind != ColumnKind::clustering) continue;
    orders.push_back(name + (column.descending ? " DESC" : " ASC"));
  }
  if (table.partition_key_size + table.clustering_size == 1) {
    lines[0] += " PRIMARY KEY";
  } else {
    lines.push_back(format_primary_key(table));
  }
  std::vector<std::string> options;
  if (!orders.empty()) options.push_back("CLUSTERING ORDER BY (" + join_text(orders, ", ") + ")");
  for (const TableOptionSpec& option : get_table_option_specs()) {
    const Property& value = get_option_value(table, option);
    std::string text = value.text;
    if (value.is_map) {
      text = format_cql_literal(value.map);
    } else if (option.type == TypeId::text) {
      text = format_cql_literal(value.text);
    }
    options.push_back(fmt::format("{} = {}", option.name, text));
  }
  return fmt::format("CREATE TABLE {} (\n    {}\n) WITH {};",
                     format_qualified_name(table.keyspace, table.name), join_text(lines, ",\n    "),
                     join_text(options, "\n    AND "));
}

void add_table(const Table& table, DescribeRows& entries) {
  entries.push_back({table.keyspace, "table", table.name, format_create_table(table)});
  std::vector<IndexDefinition> indexes = table.indexes;
  std::ranges::sort(indexes, {}, &IndexDefinition::name);
  for (const IndexDefinition& index : indexes) {
    const bool custom = index.storage_attached;
    std::string suffix = custom ? " USING 'sai'" : "";
    if (!index.options.empty()) suffix += " WITH OPTIONS = " + format_cql_literal(index.options);
    entries.push_back({table.keyspace, "index", index.name,
                       fmt::format("CREATE {}INDEX {} ON {} ({}){};", custom ? "CUSTOM " : "",
                                   quote_identifier(index.name),
                                   format_qualified_name(table.keyspace, table.name),
                                   format_index_target(index), suffix)});
  }
}

// Adds `type` after the types that it depends on.
void add_type(const cql::Type& type, std::set<std::string>& added, DescribeRows& entries) {
  for (const cql::Type& part : type.parameters) add_type(part, added, entries);
  if (type.name.empty() || !added.insert(type.name).second) return;
  std::vector<std::string> fields;
  for (std::size_t i = 0; i < type.names.size(); ++i) {
    fields.push_back(quote_identifier(type.names[i]) + " " + cql::get_name(type.parameters[i]));
  }
  entries.push_back(
      {type.keyspace, "type", type.name,
       fmt::format("CREATE TYPE {} (\n    {}\n);", format_qualified_name(type.keyspace, type.name),
                   join_text(fields, ",\n    "))});
}

void add_keyspace(const Keyspace& keyspace, DescribeRows& entries) {
  TextMap replication = get_replication_options(keyspace);
  replication["class"].erase(0, replication["class"].rfind('.') + 1);
  entries.push_back(
      {keyspace.name, "keyspace", keyspace.name,
       fmt::format("CREATE KEYSPACE {} WITH replication = {}  AND durable_writes = {};",
                   quote_identifier(keyspace.name), format_cql_literal(replication),
                   keyspace.durable_writes)});
  std::set<std::string> added;
  for (const auto& [name, user_type] : keyspace.types) add_type(user_type.type, added, entries);
  for (const auto& [name, table] : keyspace.tables) add_table(*table, entries);
}

// The plural forms, such as DESCRIBE KEYSPACES and DESCRIBE TABLES, return only names.
DescribeRows list_object_names(const std::string& kind, const NameResolver& names) {
  DescribeRows entries;
  for (const Schema* schema : {&get_system_schema(), &names.schema}) {
    for (const auto& [name, keyspace] : schema->keyspaces) {
      const bool is_visible = names.current_keyspace.empty() || names.current_keyspace == name;
      if (is_visible || kind == "keyspace") add_keyspace(keyspace, entries);
    }
  }
  std::erase_if(entries, [&](const DescribeRow& entry) { return entry[1] != kind; });
  for (DescribeRow& entry : entries) entry.pop_back();
  std::ranges::sort(entries);
  return entries;
}

DescribeRows describe_objects(const syntax::DescribeStatement& parsed, const NameResolver& names) {
  const std::string& object_type = parsed.object_type;
  const syntax::QualifiedName& name = parsed.name;
  DescribeRows entries;
  if (object_type == "schema") {
    for (const auto& [keyspace_name, keyspace] : names.schema.keyspaces)
      add_keyspace(keyspace, entries);
    return entries;
  }
  const bool is_keyspace_name = name.keyspace.empty() && (names.schema.find_keyspace(name.name) ||
                                                          is_system_keyspace(name.name));
  if (object_type == "keyspace" || (object_type.empty() && is_keyspace_name)) {
    add_keyspace(names.resolve_keyspace(names.resolve_keyspace_name({.keyspace = name.name})),
                 entries);
    return entries;
  }
  const Keyspace& keyspace = names.resolve_keyspace(names.resolve_keyspace_name(name));
  if (object_type != "type" && object_type != "index" && keyspace.tables.contains(name.name)) {
    add_table(*names.resolve_table(name), entries);
    return entries;
  }
  add_keyspace(keyspace, entries);
  std::erase_if(entries, [&](const DescribeRow& entry) {
    return entry[2] != name.name || entry[1] != (object_type.empty() ? "index" : object_type);
  });
  if (entries.empty())
    throw_invalid_request("'{}' not found in keyspace '{}'", name.name, keyspace.name);
  return entries;
}

// The result is computed at planning time, since a plan is valid only until the schema changes.
class DescribePlan : public StatementPlan {
 public:
  DescribePlan(const std::vector<std::string>& columns, DescribeRows entries)
      : entries_(std::move(entries)) {
    for (const std::string& name : columns) {
      result_columns.push_back({"system", "describe", name, {TypeId::text}});
    }
  }

  void execute_statement(StatementServices& services, QueryOptions,
                         ReplyChannel reply) const override {
    const DescribeRows cluster{{services.coordinator.get_cluster_name(), "Murmur3Partitioner",
                                "GossipingPropertyFileSnitch"}};
    const DescribeRows& entries = result_columns[0].name == "cluster" ? cluster : entries_;
    std::string cells;
    for (const DescribeRow& entry : entries) {
      for (const std::string& text : entry) cql::ProtocolWriter(cells).write_long_string(text);
    }
    reply(
        {cql::ResultKind::rows, &result_columns, static_cast<std::int32_t>(entries.size()), cells});
  }

 private:
  DescribeRows entries_;
};

}  // namespace

StatementPtr plan_describe(const syntax::DescribeStatement& parsed, const NameResolver& names) {
  using ColumnNames = std::vector<std::string>;
  const std::string& object_type = parsed.object_type;
  if (object_type == "cluster") {
    return std::make_shared<DescribePlan>(ColumnNames{"cluster", "partitioner", "snitch"},
                                          DescribeRows());
  }
  if (object_type.ends_with('s')) {
    return std::make_shared<DescribePlan>(
        ColumnNames{"keyspace_name", "type", "name"},
        list_object_names(object_type.substr(0, object_type.size() - 1), names));
  }
  return std::make_shared<DescribePlan>(
      ColumnNames{"keyspace_name", "type", "name", "create_statement"},
      describe_objects(parsed, names));
}

}  // namespace faultline::server
