#include "server/statements/write/cell_writer.h"

#include "server/types/sort_key.h"

namespace faultline::server {
namespace {

using cql::TypeId;

void delete_elements(Row& row, const Column& column, Timestamp timestamp, Seconds now) {
  row.cells.push_back({.column = column.id,
                       .kind = CellKind::collection_tombstone,
                       .timestamp = timestamp,
                       .local_deletion_time = now});
}

}  // namespace

std::string ListPathGenerator::make_path(Timestamp time, std::uint32_t sequence) const {
  return make_sort_key({TypeId::bigint}, to_bytes(time)) + to_bytes(salt_) + to_bytes(sequence);
}

void CellWriter::put_cell(Row& row, ColumnId column, std::string value, std::string path) const {
  row.cells.push_back({column, CellKind::value, ttl, timestamp, ttl == 0 ? no_expiry : now + ttl,
                       std::move(path), std::move(value)});
}

void CellWriter::delete_cell(Row& row, ColumnId column, std::string path) const {
  row.cells.push_back({column, CellKind::tombstone, 0, timestamp, now, std::move(path)});
}

void CellWriter::set_column(Row& row, const Column& column, cql::Value value) const {
  if (!is_multi_cell(column.type)) {
    if (value) {
      put_cell(row, column.id, std::move(*value));
    } else {
      delete_cell(row, column.id);
    }
    return;
  }
  // Uses `timestamp - 1`, so that the tombstone does not shadow the new elements.
  delete_elements(row, column, timestamp - 1, now);
  if (value) add_elements(row, column, *value);
}

void CellWriter::delete_column(Row& row, const Column& column) const {
  if (is_multi_cell(column.type)) {
    delete_elements(row, column, timestamp, now);
  } else {
    delete_cell(row, column.id);
  }
}

void CellWriter::add_elements(Row& row, const Column& column, std::string_view value,
                              bool prepend) const {
  const cql::Type& type = column.type;
  const std::vector<cql::ValueView> parts = cql::unpack_value(type.id, value);
  for (std::size_t i = 0; i < parts.size(); ++i) {
    // A null field gets no tombstone, so a field written with the same timestamp survives.
    if (!parts[i]) continue;
    if (type.id == TypeId::udt) {
      put_cell(row, column.id, CollectionElement{.value = *parts[i]}.encode_element(),
               make_field_path(i));
    } else if (type.id == TypeId::list) {
      put_cell(row, column.id, CollectionElement{.value = *parts[i]}.encode_element(),
               prepend ? list_paths.generate_prepend_path(i, parts.size())
                       : list_paths.generate_append_path());
    } else {
      const std::string_view key = *parts[i];
      CollectionElement element{.key = key};
      if (type.id == TypeId::map) {
        ++i;
        element.value = *parts[i];
      }
      put_cell(row, column.id, element.encode_element(), make_sort_key(type.parameters[0], key));
    }
  }
}

}  // namespace faultline::server
