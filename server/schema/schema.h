#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cql/type.h"
#include "server/data/partition.h"
#include "topology/replication.h"

namespace faultline::server {

template <class Value>
using NameMap = std::map<std::string, Value, std::less<>>;
using TextMap = std::map<std::string, std::string>;

// The value in `WITH name = value`: a string or a map.
struct Property {
  std::string text;
  TextMap map;
  bool is_map = false;
};
using Properties = NameMap<Property>;

// Whether each element or field has a cell of its own.
inline bool is_multi_cell(const cql::Type& type) {
  return !type.frozen && (cql::is_collection(type.id) || type.id == cql::TypeId::udt);
}

enum class ColumnKind : std::uint8_t { partition_key, clustering, static_column, regular };

struct Column {
  std::string name;
  cql::Type type;
  ColumnKind kind = ColumnKind::regular;
  int position = -1;  // within the partition key or the clustering
  bool descending = false;
  ColumnId id = 0;

  bool is_in_primary_key() const { return kind <= ColumnKind::clustering; }
  bool is_static() const { return kind == ColumnKind::static_column; }
};

ColumnId compute_column_id(std::string_view name);

// Cells with timestamps up to `dropped_at` stay hidden, even if the column is added again.
struct DroppedColumn {
  Column column;
  Timestamp dropped_at = 0;
};

struct IndexDefinition {
  std::string name;
  std::string column;
  std::string target;  // empty, or one of `keys`, `values`, `entries`, `full`
  bool storage_attached = false;
  TextMap options;  // of a storage-attached index, as written
};

// The policy for sending a read or a read repair to an additional replica.
struct SpeculativeRetry {
  enum class SpeculativeRetryKind : std::uint8_t { never, always, fixed, percentile };
  SpeculativeRetryKind kind = SpeculativeRetryKind::percentile;
  Duration delay{};  // for fixed
  double percentile = 99;
};

// The table options that affect this server's behavior.
struct TableOptions {
  Seconds gc_grace_seconds = 864'000;
  std::int32_t default_time_to_live = 0;
  bool blocking_read_repair = true;
  SpeculativeRetry speculative_retry;
  bool compaction_enabled = true;
  int compaction_threshold = 4;
  bool only_purge_repaired_tombstones = false;
};

// Immutable once shared: ALTER TABLE creates a new instance.
struct Table {
  TableId id = 0;  // new with each CREATE TABLE
  std::string keyspace;
  std::string name;
  // In `SELECT *` order: partition key, clustering, static and regular columns. The last two groups
  // are sorted by name.
  std::vector<Column> columns;
  std::size_t partition_key_size = 0;
  std::size_t clustering_size = 0;
  bool has_counters = false;
  std::vector<DroppedColumn> dropped;
  std::vector<IndexDefinition> indexes;
  Properties specified_options;
  TableOptions options;
  Timestamp changed_at = 0;

  std::span<const Column> get_partition_key_columns() const {
    return {columns.data(), partition_key_size};
  }
  std::span<const Column> get_clustering_columns() const {
    return std::span(columns).subspan(partition_key_size, clustering_size);
  }
  const Column* find_column(std::string_view column) const;
  const Column* find_column(ColumnId column) const;
  // Sorts `columns`, and recomputes the fields derived from them and from `specified_options`.
  void update_derived_fields();
};
using TablePtr = std::shared_ptr<const Table>;

struct UserType {
  cql::Type type;
  Timestamp changed_at = 0;
};

struct Keyspace {
  std::string name;
  Replication replication;
  bool durable_writes = true;
  NameMap<TablePtr> tables;
  NameMap<UserType> types;
  Timestamp changed_at = 0;
};

// The user keyspaces. Merging keeps the later version of each keyspace, table or type, and `drops`
// acts as a set of tombstones, so nodes that merge each other's schemas converge.
struct Schema {
  NameMap<Keyspace> keyspaces;
  NameMap<Timestamp> drops;  // by `keyspace`, `keyspace.table` or `keyspace:type`

  // These return null if the object does not exist.
  const Keyspace* find_keyspace(std::string_view name) const;
  TablePtr find_table(std::string_view keyspace, std::string_view name) const;
};

std::string encode_schema(const Schema& schema);
// Throws MalformedBytesError.
Schema decode_schema(std::string_view bytes);
void merge_schemas(Schema& into, const Schema& from);

}  // namespace faultline::server
