// CREATE, ALTER and DROP TABLE.

#include <algorithm>

#include "server/schema/options.h"
#include "server/statements/define/schema_statement.h"
#include "server/types/request_error.h"
#include "server/types/values.h"

namespace faultline::server {
namespace {

using cql::TypeId;
using syntax::SchemaStatement;
using DdlOperation = SchemaStatement::DdlOperation;

constexpr std::size_t max_column_count = 4096;

bool is_counter(const Column& column) { return column.type.id == TypeId::counter; }

Column& get_mutable_column(Table& table, const std::string& name) {
  return table.columns[&get_column(table, name) - table.columns.data()];
}

// Cassandra records a dropped UDT as a tuple, and treats the two as compatible only where it
// compares sort order: in set elements and map keys.
bool has_user_type_as_value(const cql::Type& type) {
  const bool has_keys = type.id == TypeId::set || type.id == TypeId::map;
  return type.id == TypeId::udt || std::any_of(type.parameters.begin() + (has_keys ? 1 : 0),
                                               type.parameters.end(), has_user_type_as_value);
}

void add_column(Table& table, const syntax::ColumnDefinition& parsed, const Keyspace& keyspace) {
  if (table.find_column(parsed.name) != nullptr)
    throw_invalid_request("Column '{}' already exists", parsed.name);
  if (table.columns.size() == max_column_count)
    throw_invalid_request("A table may have {} columns", max_column_count);
  const Column column{parsed.name, resolve_declared_type(parsed.type, keyspace),
                      parsed.is_static ? ColumnKind::static_column : ColumnKind::regular};
  if (is_multi_cell(column.type) && std::ranges::any_of(column.type.parameters, is_multi_cell)) {
    throw_invalid_request("Non-frozen UDTs with nested non-frozen collections are not supported");
  }
  for (const DroppedColumn& dropped : table.dropped) {
    const Column& old = dropped.column;
    if (old.name != column.name) continue;
    if (old.kind != column.kind || is_counter(old) || !is_assignable(old.type, column.type) ||
        is_multi_cell(old.type) != is_multi_cell(column.type) ||
        has_user_type_as_value(column.type)) {
      throw_invalid_request("Cannot re-add previously dropped column '{}' of type {} like this",
                            old.name, cql::get_name(old.type));
    }
  }
  table.columns.push_back(column);
}

void assign_key_columns(Table& table, const std::vector<std::string>& column_names,
                        ColumnKind kind) {
  int position = 0;
  for (const std::string& name : column_names) {
    Column& column = get_mutable_column(table, name);
    if (column.kind != ColumnKind::regular || is_multi_cell(column.type) || is_counter(column) ||
        contains_type(column.type, TypeId::duration)) {
      throw_invalid_request(
          "Column '{}' cannot be part of the PRIMARY KEY: it is there already, or is static, a "
          "counter, a duration or not frozen",
          name);
    }
    column.kind = kind;
    column.position = position++;
  }
}

void set_options(Table& table, const Properties& options) {
  for (auto& [name, value] : canonicalize_options(options))
    table.specified_options[name] = std::move(value);
}

void check_table(const Table& table) {
  std::set<ColumnId> ids;
  for (const Column& column : table.columns) {
    if (column.is_static() && table.clustering_size == 0) {
      throw_invalid_request(
          "Static columns are only allowed if the table has at least one clustering column");
    }
    if (!column.is_in_primary_key() && is_counter(column) != table.has_counters) {
      throw_invalid_request("Cannot mix counter and non counter columns in the same table");
    }
    const bool collides_with_dropped =
        std::ranges::any_of(table.dropped, [&](const DroppedColumn& dropped) {
          return dropped.column.id == column.id && dropped.column.name != column.name;
        });
    if (!ids.insert(column.id).second || collides_with_dropped) {
      throw_unsupported("a column whose name has the same hash as another's: " + column.name);
    }
  }
  if (table.has_counters && table.options.default_time_to_live > 0) {
    throw_invalid_request("Cannot set default_time_to_live on a table with counters");
  }
}

void require_unindexed(const Table& table, const std::string& column) {
  const auto index = std::ranges::find(table.indexes, column, &IndexDefinition::column);
  if (index != table.indexes.end())
    throw_invalid_request("The index {} depends on column {}", index->name, column);
}

void drop_column(Table& table, const std::string& name, Timestamp dropped_at) {
  const Column column = get_column(table, name);
  if (column.is_in_primary_key()) throw_invalid_request("Cannot drop PRIMARY KEY column {}", name);
  if (column.type.id == TypeId::udt && !column.type.frozen) {
    throw_invalid_request("Cannot drop non-frozen column {} of user type {}", name,
                          column.type.name);
  }
  require_unindexed(table, name);
  std::erase_if(table.columns, [&](const Column& other) { return other.name == name; });
  // Nodes distinguish repeated drops of a column by `dropped_at`, so it must increase.
  for (const DroppedColumn& old : table.dropped) {
    if (old.column.name != name) continue;
    dropped_at = std::max(dropped_at, std::min<Timestamp>(old.dropped_at, INT64_MAX - 1) + 1);
  }
  std::erase_if(table.dropped, [&](const DroppedColumn& old) { return old.column.name == name; });
  table.dropped.push_back({column, dropped_at});
}

// Returns false if IF EXISTS or IF NOT EXISTS made the statement a no-op.
bool alter_table(Table& table, const SchemaEditContext& context, const Keyspace& keyspace) {
  const SchemaStatement& parsed = context.parsed;
  bool changed = !parsed.has_column_existence_guard;
  const auto should_skip = [&](const std::string& column, bool skip_if_present) {
    const bool skipped = parsed.has_column_existence_guard &&
                         (table.find_column(column) != nullptr) == skip_if_present;
    changed |= !skipped;
    return skipped;
  };
  set_options(table, parsed.properties);
  for (const syntax::ColumnDefinition& column : parsed.columns) {
    if (should_skip(column.name, true)) continue;
    add_column(table, column, keyspace);
    if (is_counter(table.columns.back()) != table.has_counters) {
      throw_request_error(cql::ErrorCode::config,
                          "Cannot mix counter and non counter columns in one table");
    }
  }
  for (const std::string& column : parsed.dropped_columns) {
    if (!should_skip(column, false))
      drop_column(table, column, parsed.dropped_at.value_or(context.wall_clock));
  }
  for (const auto& [from, to] : parsed.renames) {
    if (should_skip(from, false)) continue;
    if (!get_mutable_column(table, from).is_in_primary_key())
      throw_invalid_request("Cannot rename non PRIMARY KEY column {}", from);
    if (table.find_column(to) != nullptr)
      throw_invalid_request("Cannot rename column {} to {}, which exists", from, to);
    require_unindexed(table, from);
    get_mutable_column(table, from).name = to;
  }
  return changed;
}

}  // namespace

Table make_table(const SchemaStatement& parsed, const Keyspace& keyspace) {
  Table table{.keyspace = keyspace.name, .name = parsed.name.name};
  set_options(table, parsed.properties);
  for (const syntax::ColumnDefinition& column : parsed.columns) add_column(table, column, keyspace);
  if (parsed.primary_keys.size() != 1) {
    throw_invalid_request("Exactly one PRIMARY KEY is required for table '{}'", table.name);
  }
  const syntax::PrimaryKey& key = parsed.primary_keys[0];
  assign_key_columns(table, key.partition, ColumnKind::partition_key);
  assign_key_columns(table, key.clustering, ColumnKind::clustering);
  for (std::size_t i = 0; i < parsed.clustering_order.size(); ++i) {
    const syntax::Ordering& ordering = parsed.clustering_order[i];
    if (i >= key.clustering.size() || ordering.column != key.clustering[i]) {
      throw_invalid_request("CLUSTERING ORDER must name the clustering columns, in their order");
    }
    get_mutable_column(table, ordering.column).descending = ordering.descending;
  }
  table.update_derived_fields();
  return table;
}

void install_table(Table table, const SchemaEditContext& context, Keyspace& keyspace) {
  table.changed_at = context.time;
  table.update_derived_fields();
  check_table(table);
  TablePtr& slot = keyspace.tables[table.name];
  slot = std::make_shared<const Table>(std::move(table));
}

std::optional<SchemaChange> edit_table(const SchemaEditContext& context, Keyspace& keyspace) {
  const SchemaStatement& parsed = context.parsed;
  const std::string& name = parsed.name.name;
  if (!should_execute(parsed, keyspace.tables.contains(name), "Table")) return std::nullopt;
  if (parsed.action == DdlOperation::drop) {
    keyspace.tables.erase(name);
    context.schema.drops[keyspace.name + "." + name] = context.time;
    return SchemaChange{"DROPPED", "TABLE", keyspace.name, name};
  }
  if (parsed.action == DdlOperation::alter) {
    Table table = *keyspace.tables.at(name);
    if (!alter_table(table, context, keyspace)) return std::nullopt;
    install_table(std::move(table), context, keyspace);
    return SchemaChange{"UPDATED", "TABLE", keyspace.name, name};
  }
  check_name("Table", name);
  Table table = make_table(parsed, keyspace);
  table.id = context.new_table_id;
  install_table(std::move(table), context, keyspace);
  return SchemaChange{"CREATED", "TABLE", keyspace.name, name};
}

}  // namespace faultline::server
