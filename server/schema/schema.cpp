#include "server/schema/schema.h"

#include <algorithm>
#include <tuple>

#include "server/data/encoding.h"
#include "server/schema/options.h"

namespace faultline::server {

ColumnId compute_column_id(std::string_view name) {
  return std::max<ColumnId>(static_cast<ColumnId>(hash_bytes(name)), row_marker + 1);
}

const Column* Table::find_column(std::string_view column) const {
  const auto found = std::ranges::find(columns, column, &Column::name);
  return found == columns.end() ? nullptr : &*found;
}

const Column* Table::find_column(ColumnId column) const {
  const auto found = std::ranges::find(columns, column, &Column::id);
  return found == columns.end() ? nullptr : &*found;
}

void Table::update_derived_fields() {
  std::ranges::sort(columns, {}, [](const Column& column) {
    return std::tuple(column.kind, column.position, std::string_view(column.name));
  });
  for (Column& column : columns) column.id = compute_column_id(column.name);
  for (DroppedColumn& dropped_column : dropped)
    dropped_column.column.id = compute_column_id(dropped_column.column.name);
  partition_key_size = std::ranges::count(columns, ColumnKind::partition_key, &Column::kind);
  clustering_size = std::ranges::count(columns, ColumnKind::clustering, &Column::kind);
  const auto is_counter = [](const Column& column) {
    return column.type.id == cql::TypeId::counter;
  };
  has_counters = std::ranges::any_of(columns, is_counter) ||
                 std::ranges::any_of(dropped, is_counter, &DroppedColumn::column);
  options = interpret_options(specified_options);
}

const Keyspace* Schema::find_keyspace(std::string_view name) const {
  const auto found = keyspaces.find(name);
  return found == keyspaces.end() ? nullptr : &found->second;
}

TablePtr Schema::find_table(std::string_view keyspace, std::string_view name) const {
  const Keyspace* keyspace_schema = this->find_keyspace(keyspace);
  if (keyspace_schema == nullptr) return nullptr;
  const auto found = keyspace_schema->tables.find(name);
  return found == keyspace_schema->tables.end() ? nullptr : found->second;
}

}  // namespace faultline::server
