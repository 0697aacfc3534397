// CREATE and DROP INDEX. An index stores no data: it only permits filtering without ALLOW
// FILTERING.

#include <algorithm>

#include "base/contains.h"
#include "server/data/analyzer.h"
#include "server/statements/define/schema_statement.h"
#include "server/types/request_error.h"
#include "server/types/values.h"

namespace faultline::server {
namespace {

using cql::TypeId;

TablePtr find_indexed_table(const Keyspace& keyspace, const std::string& index) {
  for (const auto& [name, table] : keyspace.tables) {
    if (contains(table->indexes, index, &IndexDefinition::name)) return table;
  }
  return nullptr;
}

void check_index_target(const Table& table, IndexDefinition& index) {
  const Column& column = get_column(table, index.column);
  const cql::Type& type = column.type;
  if (table.has_counters)
    throw_invalid_request("Secondary indexes on counter tables aren't supported");
  if (contains_type(type, TypeId::duration))
    throw_invalid_request("Secondary indexes on durations aren't supported");
  if (column.kind == ColumnKind::partition_key && table.partition_key_size == 1) {
    throw_invalid_request("Cannot create secondary index on the only partition key column {}",
                          column.name);
  }
  const bool is_collection = cql::is_collection(type.id);
  if (is_collection && !type.frozen && index.target.empty()) index.target = "values";
  bool is_valid_target = false;
  if (!is_collection) {
    is_valid_target = index.target.empty() && !is_multi_cell(type);
  } else if (type.frozen) {
    is_valid_target = index.target == "full";
  } else {
    is_valid_target =
        index.target == "values" || (type.id == TypeId::map && index.target != "full");
  }
  if (!is_valid_target || (index.storage_attached && type.id == TypeId::blob)) {
    throw_invalid_request("Cannot create this kind of index on column {} of type {}", column.name,
                          cql::get_name(type));
  }
}

void check_index_options(const Table& table, const IndexDefinition& index) {
  if (index.options.empty()) return;
  parse_analyzer(index.options);
  const Column& column = get_column(table, index.column);
  if (column.is_in_primary_key())
    throw_invalid_request("Cannot specify index analysis options on primary key columns");
  const cql::Type* indexed_type = &column.type;
  if (index.target == "keys") indexed_type = &column.type.parameters.front();
  if (index.target == "values") indexed_type = &column.type.parameters.back();
  if (!cql::is_text(indexed_type->id))
    throw_invalid_request("CQL type {} cannot be analyzed", cql::get_name(*indexed_type));
}

std::string generate_index_name(const Keyspace& keyspace, const Table& table,
                                const IndexDefinition& index) {
  std::string stem = table.name + "_" + index.column + "_idx";
  std::erase_if(stem, [](unsigned char character) {
    return std::isalnum(character) == 0 && character != '_';
  });
  std::string name = stem;
  for (int number = 1; find_indexed_table(keyspace, name); ++number)
    name = fmt::format("{}_{}", stem, number);
  return name;
}

}  // namespace

std::optional<SchemaChange> edit_index(const SchemaEditContext& context, Keyspace& keyspace) {
  const syntax::SchemaStatement& parsed = context.parsed;
  const std::string& name = parsed.name.name;
  Table table;
  if (parsed.action == syntax::SchemaStatement::DdlOperation::drop) {
    const TablePtr owner = find_indexed_table(keyspace, name);
    if (!should_execute(parsed, owner != nullptr, "Index")) return std::nullopt;
    table = *owner;
    std::erase_if(table.indexes, [&](const IndexDefinition& index) { return index.name == name; });
  } else {
    if (!keyspace.tables.contains(name)) throw_invalid_request("Table '{}' doesn't exist", name);
    table = *keyspace.tables.at(name);
    IndexDefinition index = parsed.index;
    check_name("Index", index.name);
    check_index_target(table, index);
    const auto duplicate = std::ranges::find_if(table.indexes, [&](const IndexDefinition& other) {
      return other.column == index.column && other.target == index.target &&
             other.storage_attached == index.storage_attached;
    });
    const bool is_duplicate = duplicate != table.indexes.end();
    const bool exists = find_indexed_table(keyspace, index.name) ||
                        (is_duplicate && duplicate->options == index.options);
    if (exists && parsed.has_existence_guard) return std::nullopt;
    if (exists || is_duplicate)
      throw_invalid_request("An index of that name, or on that column, already exists");
    check_index_options(table, index);
    if (index.name.empty()) index.name = generate_index_name(keyspace, table, index);
    table.indexes.push_back(std::move(index));
  }
  SchemaChange change{"UPDATED", "TABLE", keyspace.name, table.name};
  install_table(std::move(table), context, keyspace);
  return change;
}

}  // namespace faultline::server
