#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/node.h"
#include "base/time.h"

// The data model that replicas store and exchange. Rows and collection elements have
// byte-comparable keys, so this layer does not depend on column types.
namespace faultline::server {

using TableId = std::uint64_t;
using ColumnId = std::uint32_t;  // a hash of the column name, so identical on all nodes
// A wall clock time, in seconds since the Unix epoch.
using Seconds = std::int64_t;

constexpr Timestamp no_timestamp = std::numeric_limits<Timestamp>::min();
constexpr Seconds no_expiry = std::numeric_limits<Seconds>::max();

constexpr Seconds to_epoch_seconds(Timestamp wall_clock) { return wall_clock / 1'000'000; }

// A partition, range or row tombstone. The default value deletes nothing. Merging keeps the greater
// of two deletions.
struct Deletion {
  Timestamp timestamp = no_timestamp;
  Seconds deleted_at = 0;  // the start of the gc_grace period

  explicit operator bool() const { return timestamp != no_timestamp; }
  bool covers_timestamp(Timestamp write_timestamp) const { return write_timestamp <= timestamp; }
  auto operator<=>(const Deletion&) const = default;
};

enum class CellKind : std::uint8_t {
  value,
  tombstone,
  collection_tombstone,  // has no path, and deletes the column's elements
  counter,               // the value holds shards (counter.h)
  counter_delta,         // a bigint that no leader has applied yet
};

// The column ID of the row marker, the cell that keeps a row written by INSERT live.
constexpr ColumnId row_marker = 0;

struct Cell {
  ColumnId column = row_marker;
  CellKind kind = CellKind::value;
  std::int32_t ttl = 0;
  Timestamp timestamp = 0;
  Seconds local_deletion_time = no_expiry;  // expiry time, or deletion time of a tombstone
  std::string path;                         // an element's sort key; empty outside collections
  std::string value;

  bool is_tombstone() const {
    return kind == CellKind::tombstone || kind == CellKind::collection_tombstone;
  }
  bool is_live(Seconds now) const { return !is_tombstone() && now < local_deletion_time; }
  bool operator==(const Cell&) const = default;
};

struct Row {
  std::string clustering;  // a sort key; empty in a table without clustering columns
  std::string key_values;  // the length-prefixed values of the clustering columns
  Deletion deletion;
  std::vector<Cell> cells;  // by column, then path

  bool empty() const { return cells.empty() && !deletion; }
  bool is_live(Seconds now) const;
  std::span<const Cell> get_cells(ColumnId column) const;
  bool operator==(const Row&) const = default;
};

// Sorts after every row. Appended to a prefix, it sorts after every row that has the prefix.
constexpr std::string_view after_all_rows = "\xFF";

// The rows whose clustering is in [start, end). The default is all rows.
struct Slice {
  std::string start;
  std::string end{after_all_rows};

  static Slice make_for_row(const std::string& clustering) {
    return {clustering, clustering + '\xFF'};
  }
  bool contains(std::string_view clustering) const {
    return start <= clustering && clustering < end;
  }
  bool empty() const { return start >= end; }
  Slice intersect_slice(const Slice& other) const {
    return {std::max(start, other.start), std::min(end, other.end)};
  }
  bool operator==(const Slice&) const = default;
};

struct RangeTombstone {
  Slice rows;
  Deletion deletion;

  bool operator==(const RangeTombstone&) const = default;
};

// Sorts in token order.
struct PartitionKey {
  Token token = 0;
  std::string bytes;

  static PartitionKey make_from_bytes(std::string bytes);
  auto operator<=>(const PartitionKey&) const = default;
};

// All or part of a partition, or an update to one. It contains no shadowed data and no empty rows,
// so equal contents compare equal.
struct Partition {
  PartitionKey key;
  Deletion deletion;
  std::vector<RangeTombstone> ranges;  // sorted and disjoint
  Row statics;
  std::vector<Row> rows;  // by clustering, even when read in reverse

  bool empty() const { return rows.empty() && ranges.empty() && statics.empty() && !deletion; }
  // Returns the newest partition or range tombstone that covers `clustering`.
  Deletion get_covering_deletion(std::string_view clustering) const;
  const Row* find_row(std::string_view clustering) const;
  std::span<const Row> get_rows(const Slice& slice) const;
  // Returns a copy with only the rows and range tombstones in `slices`, which must be sorted.
  Partition select_slices(std::span<const Slice> slices) const;
  bool operator==(const Partition&) const = default;
};

struct Mutation {
  TableId table = 0;
  Partition update;
};

// Calls `visit(Timestamp&)` for each cell and tombstone.
template <class AnyPartition, class Visit>
void for_each_timestamp(AnyPartition& partition, const Visit& visit) {
  const auto visit_row = [&](auto& row) {
    if (row.deletion) visit(row.deletion.timestamp);
    for (auto& cell : row.cells) visit(cell.timestamp);
  };
  if (partition.deletion) visit(partition.deletion.timestamp);
  for (auto& range : partition.ranges) visit(range.deletion.timestamp);
  visit_row(partition.statics);
  for (auto& row : partition.rows) visit_row(row);
}

}  // namespace faultline::server
