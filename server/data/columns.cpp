#include "server/data/columns.h"

#include "server/data/counter.h"
#include "server/types/sort_key.h"

namespace faultline::server {
namespace {

using cql::TypeId;

std::string_view get_partition_key_component(const Table& table, std::string_view key,
                                             int position) {
  if (table.partition_key_size == 1) return key;
  for (cql::ProtocolReader in(key);; in.read_raw(1)) {
    const std::string_view part = in.read_string();
    if (position == 0) return part;
    --position;
  }
}

cql::ValueView get_clustering_component(const Row& row, int position) {
  for (ByteReader in(row.key_values); !in.empty();) {
    const std::string_view part = in.read_length_prefixed();
    if (position == 0) return part;
    --position;
  }
  return std::nullopt;
}

cql::ValueView assemble_multi_cell_value(const cql::Type& type, std::span<const Cell> cells,
                                         Seconds now, std::string& scratch) {
  std::vector<cql::ValueView> parts;
  parts.reserve(cells.size());
  for (const Cell& cell : cells) {
    if (!cell.is_live(now)) continue;
    const CollectionElement element = CollectionElement::decode_cell(cell);
    if (type.id == TypeId::udt) {
      parts.resize(type.parameters.size());
      const std::size_t field = ByteReader(cell.path).read_fixed<std::uint16_t>();
      if (field < parts.size()) parts[field] = element.value;
      continue;
    }
    if (type.id != TypeId::list) parts.emplace_back(element.key);
    if (type.id != TypeId::set) parts.emplace_back(element.value);
  }
  if (parts.empty()) return std::nullopt;
  scratch = cql::pack_value(type.id, parts);
  return scratch;
}

}  // namespace

CollectionElement CollectionElement::decode_cell(const Cell& cell) {
  ByteReader in(cell.value);
  const std::string_view key = in.read_length_prefixed();
  return {key, in.get_remaining()};
}

std::string CollectionElement::encode_element() const {
  std::string bytes;
  ByteWriter(bytes).write_length_prefixed(key);
  bytes += value;
  return bytes;
}

std::string make_field_path(std::size_t field) {
  return to_bytes(static_cast<std::uint16_t>(field));
}

PartitionKey make_partition_key(std::span<const std::string> values) {
  if (values.size() == 1) return PartitionKey::make_from_bytes(values[0]);
  std::string bytes;
  for (const std::string& value : values) {
    bytes += to_bytes(static_cast<std::uint16_t>(value.size())) + value + '\0';
  }
  return PartitionKey::make_from_bytes(std::move(bytes));
}

void append_clustering(Row& row, const Column& column, std::string_view value) {
  append_sort_key(row.clustering, column.type, value, column.descending);
  ByteWriter(row.key_values).write_length_prefixed(value);
}

cql::ValueView RowView::get_value(const Column& column, std::string& scratch) const {
  if (column.kind == ColumnKind::partition_key) {
    return get_partition_key_component(table, partition.key.bytes, column.position);
  }
  if (column.kind == ColumnKind::clustering) return get_clustering_component(row, column.position);
  const std::span<const Cell> column_cells = get_cells(column);
  if (is_multi_cell(column.type))
    return assemble_multi_cell_value(column.type, column_cells, now, scratch);
  if (column_cells.empty() || !column_cells[0].is_live(now)) return std::nullopt;
  if (column_cells[0].kind == CellKind::counter) {
    scratch = to_bytes(compute_counter_total(column_cells[0].value));
    return scratch;
  }
  return column_cells[0].value;
}

cql::Value RowView::get_value(const Column& column) const {
  std::string scratch;
  return cql::Value(get_value(column, scratch));
}

}  // namespace faultline::server
