// Schema serialization for storage and gossip, and schema merging.

#include <algorithm>

#include "server/data/lists.h"
#include "server/schema/schema.h"

namespace faultline::server {
namespace {

// Version 2 added the options of an index.
constexpr std::uint64_t format_version = 2;
constexpr int max_depth = 256;

// Lists each structure's fields once, for both serialization and deserialization.
template <class Archive, class Item>
void visit_fields(Archive& archive, Item& item) {
  using ValueType = std::remove_const_t<Item>;
  if constexpr (std::same_as<ValueType, cql::Type>) {
    archive(item.id, item.parameters, item.names, item.frozen, item.keyspace, item.name);
  } else if constexpr (std::same_as<ValueType, Column>) {
    archive(item.name, item.type, item.kind, item.position, item.descending);
  } else if constexpr (std::same_as<ValueType, DroppedColumn>) {
    archive(item.column, item.dropped_at);
  } else if constexpr (std::same_as<ValueType, IndexDefinition>) {
    archive(item.name, item.column, item.target, item.storage_attached);
    if (archive.version >= 2) archive(item.options);
  } else if constexpr (std::same_as<ValueType, Property>) {
    archive(item.text, item.map, item.is_map);
  } else if constexpr (std::same_as<ValueType, Table>) {
    archive(item.id, item.keyspace, item.name, item.columns, item.dropped, item.indexes,
            item.specified_options, item.changed_at);
  } else if constexpr (std::same_as<ValueType, UserType>) {
    archive(item.type, item.changed_at);
  } else if constexpr (std::same_as<ValueType, Replication>) {
    archive(item.strategy, item.factor, item.per_dc);
  } else if constexpr (std::same_as<ValueType, Keyspace>) {
    archive(item.name, item.replication, item.durable_writes, item.tables, item.types,
            item.changed_at);
  } else {
    archive(item.keyspaces, item.drops);
  }
}

struct SchemaWriter {
  template <class... Items>
  void operator()(const Items&... items) {
    (write_item(items), ...);
  }
  template <class Item>
  void write_item(const Item& item) {
    if constexpr (std::is_scalar_v<Item>) {
      out.write_vint(static_cast<std::uint64_t>(item));
    } else if constexpr (std::same_as<Item, std::string>) {
      out.write_length_prefixed(item);
    } else if constexpr (std::same_as<Item, TablePtr>) {
      write_item(*item);
    } else if constexpr (std::ranges::range<Item>) {
      write_list(out, item, [this](const auto& element) { this->write_item(element); });
    } else if constexpr (requires { item.second; }) {
      (*this)(item.first, item.second);
    } else {
      visit_fields(*this, item);
    }
  }

  ByteWriter out;
  std::uint64_t version = format_version;
};

struct SchemaReader {
  template <class... Items>
  void operator()(Items&... items) {
    ++depth;
    if (depth > max_depth) throw MalformedBytesError("a schema is nested too deeply");
    (read_item(items), ...);
    --depth;
  }
  template <class Item>
  void read_item(Item& item) {
    if constexpr (std::is_scalar_v<Item>) {
      item = static_cast<Item>(in.read_vint());
    } else if constexpr (std::same_as<Item, std::string>) {
      item = in.read_length_prefixed();
    } else if constexpr (std::same_as<Item, TablePtr>) {
      Table table;
      read_item(table);
      table.update_derived_fields();
      item = std::make_shared<const Table>(std::move(table));
    } else if constexpr (requires { typename Item::mapped_type; }) {
      for (std::size_t remaining = read_count(in); remaining > 0; --remaining)
        read_item(item[read_text(in)]);
    } else if constexpr (std::ranges::range<Item>) {
      for (std::size_t remaining = read_count(in); remaining > 0; --remaining)
        read_item(item.emplace_back());
    } else {
      visit_fields(*this, item);
    }
  }

  ByteReader in;
  int depth = 0;
  std::uint64_t version = 0;
};

template <class... Items>
std::string serialize_items(const Items&... items) {
  std::string bytes;
  SchemaWriter{ByteWriter(bytes)}(items...);
  return bytes;
}

// Changes with equal timestamps are ordered by their serialized bytes, so that all nodes agree.
auto get_version_key(const TablePtr& table) {
  return std::pair(table->changed_at, serialize_items(table));
}
auto get_version_key(const UserType& type) {
  return std::pair(type.changed_at, serialize_items(type));
}
auto get_version_key(const Keyspace& keyspace) {
  return std::pair(keyspace.changed_at,
                   serialize_items(keyspace.replication, keyspace.durable_writes));
}

Timestamp get_dropped_at(const Table& table, const std::string& column) {
  const auto found = std::ranges::find(
      table.dropped, column, [](const DroppedColumn& dropped) { return dropped.column.name; });
  return found == table.dropped.end() ? no_timestamp : found->dropped_at;
}

// Merges column by column, so that changes from both sides of a network partition are preserved.
void merge_columns(TablePtr& later, const TablePtr& earlier) {
  if (later->id != earlier->id) return;
  Table table = *later;
  for (const DroppedColumn& dropped : earlier->dropped) {
    const std::string& name = dropped.column.name;
    if (dropped.dropped_at <= get_dropped_at(table, name)) continue;
    std::erase_if(table.columns, [&](const Column& column) { return column.name == name; });
    std::erase_if(table.indexes,
                  [&](const IndexDefinition& index) { return index.column == name; });
    std::erase_if(table.dropped, [&](const DroppedColumn& old) { return old.column.name == name; });
    table.dropped.push_back(dropped);
  }
  for (const Column& column : earlier->columns) {
    const bool is_dropped =
        get_dropped_at(table, column.name) > get_dropped_at(*earlier, column.name);
    if (column.is_in_primary_key() || is_dropped || table.find_column(column.name) != nullptr)
      continue;
    table.columns.push_back(column);
  }
  table.update_derived_fields();
  if (serialize_items(table) != serialize_items(later))
    later = std::make_shared<const Table>(std::move(table));
}

template <class Item>
void merge_by_version(NameMap<Item>& into, const NameMap<Item>& from) {
  for (const auto& [name, item] : from) {
    const auto [current, added] = into.emplace(name, item);
    if (added) continue;
    Item earlier = item;
    if (get_version_key(current->second) < get_version_key(earlier))
      std::swap(current->second, earlier);
    if constexpr (std::same_as<Item, TablePtr>) merge_columns(current->second, earlier);
  }
}

void apply_drops(Schema& schema) {
  const auto is_dropped = [&](const std::string& name, Timestamp changed_at) {
    const auto drop = schema.drops.find(name);
    return drop != schema.drops.end() && changed_at <= drop->second;
  };
  std::erase_if(schema.keyspaces, [&](const auto& entry) {
    return is_dropped(entry.first, entry.second.changed_at);
  });
  for (auto& entry : schema.keyspaces) {
    const std::string& keyspace = entry.first;
    std::erase_if(entry.second.tables, [&](const auto& table) {
      const Timestamp changed_at = table.second->changed_at;
      return is_dropped(keyspace, changed_at) ||
             is_dropped(keyspace + "." + table.first, changed_at);
    });
    std::erase_if(entry.second.types, [&](const auto& type) {
      const Timestamp changed_at = type.second.changed_at;
      return is_dropped(keyspace, changed_at) ||
             is_dropped(keyspace + ":" + type.first, changed_at);
    });
  }
}

}  // namespace

std::string encode_schema(const Schema& schema) { return serialize_items(format_version, schema); }

Schema decode_schema(std::string_view bytes) {
  SchemaReader reader{ByteReader(bytes)};
  reader.version = reader.in.read_vint();
  if (reader.version < 1 || reader.version > format_version)
    throw MalformedBytesError("a schema has an unknown format");
  Schema schema;
  reader(schema);
  return schema;
}

void merge_schemas(Schema& into, const Schema& from) {
  for (const auto& [name, dropped_at] : from.drops) {
    Timestamp& current = into.drops.emplace(name, dropped_at).first->second;
    current = std::max(current, dropped_at);
  }
  for (const auto& [name, keyspace] : from.keyspaces) {
    Keyspace& current = into.keyspaces.emplace(name, keyspace).first->second;
    if (get_version_key(current) < get_version_key(keyspace)) {
      current.replication = keyspace.replication;
      current.durable_writes = keyspace.durable_writes;
      current.changed_at = keyspace.changed_at;
    }
    merge_by_version(current.tables, keyspace.tables);
    merge_by_version(current.types, keyspace.types);
  }
  apply_drops(into);
}

}  // namespace faultline::server
