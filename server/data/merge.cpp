#include "server/data/merge.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/bytes.h"
#include "server/data/counter.h"

namespace faultline::server {
namespace {

// Fast when `from` is short or sorts after all of `into`, which is the case for most writes.
template <class Item, class Less, class Combine>
void merge_sorted(std::vector<Item>& into, std::vector<Item>& from, Less less, Combine combine) {
  if (into.empty()) {
    into.swap(from);
    return;
  }
  const std::size_t old_size = into.size();
  std::size_t index = 0;
  for (Item& item : from) {
    index =
        std::lower_bound(into.begin() + index, into.begin() + old_size, item, less) - into.begin();
    if (index < old_size && !less(item, into[index])) {
      combine(into[index], item);
    } else {
      into.push_back(std::move(item));
    }
  }
  const auto added = into.begin() + old_size;
  if (added == into.end() || less(added[-1], *added)) return;
  std::inplace_merge(std::lower_bound(into.begin(), added, *added, less), added, into.end(), less);
}

constexpr auto is_cell_before = [](const Cell& left, const Cell& right) {
  return std::tie(left.column, left.path) < std::tie(right.column, right.path);
};

bool is_counter(const Cell& cell) { return cell.kind >= CellKind::counter; }

// At equal timestamps, a tombstone supersedes an expiring cell, which supersedes a regular cell.
// Further ties go to the later `local_deletion_time`, the smaller TTL and the greater value.
auto get_precedence(const Cell& cell) {
  return std::tuple(cell.timestamp, cell.local_deletion_time != no_expiry, cell.is_tombstone(),
                    cell.local_deletion_time, -cell.ttl, std::string_view(cell.value));
}

void reconcile_counters(Cell& target, Cell& other) {
  if (target.is_tombstone()) return;
  if (other.is_tombstone() || other.kind != target.kind) {
    if (other.is_tombstone() || other.kind == CellKind::counter) target = std::move(other);
    return;
  }
  target.timestamp = std::max(target.timestamp, other.timestamp);
  if (target.kind == CellKind::counter_delta) {
    target.value = to_bytes(ByteReader(target.value).read_fixed<std::uint64_t>() +
                            ByteReader(other.value).read_fixed<std::uint64_t>());
  } else {
    target.value = merge_shards(target.value, other.value);
  }
}

void reconcile_cells(Cell& target, Cell& other) {
  if (is_counter(target) || is_counter(other)) {
    reconcile_counters(target, other);
  } else if (get_precedence(target) < get_precedence(other)) {
    target = std::move(other);
  }
}

void remove_shadowed_data(Row& row, Deletion covering_deletion) {
  if (row.deletion <= covering_deletion) row.deletion = {};
  covering_deletion = std::max(covering_deletion, row.deletion);
  ColumnId collection = row_marker;
  Timestamp collection_deleted = no_timestamp;
  // A collection's tombstone sorts before its elements.
  std::erase_if(row.cells, [&](const Cell& cell) {
    if (cell.kind == CellKind::collection_tombstone) {
      collection = cell.column;
      collection_deleted = cell.timestamp;
      return Deletion{cell.timestamp, cell.local_deletion_time} <= covering_deletion;
    }
    return covering_deletion.covers_timestamp(cell.timestamp) ||
           (cell.column == collection && cell.timestamp <= collection_deleted);
  });
}

void remove_shadowed_data(Partition& partition, const Partition& tombstone_source) {
  if (!tombstone_source.deletion && tombstone_source.ranges.empty()) return;
  remove_shadowed_data(partition.statics, tombstone_source.deletion);
  for (Row& row : partition.rows)
    remove_shadowed_data(row, tombstone_source.get_covering_deletion(row.clustering));
  std::erase_if(partition.rows, [](const Row& row) { return row.empty(); });
}

void merge_rows(Row& into, Row& from) {
  if (from.empty()) return;
  into.deletion = from.deletion = std::max(into.deletion, from.deletion);
  if (into.deletion) {  // before merging, so that deleted counter shards are not summed
    remove_shadowed_data(into, {});
    remove_shadowed_data(from, {});
  }
  // Equal clusterings can have different encodings, such as 1.0 and 1.00.
  if (into.key_values < from.key_values) into.key_values = std::move(from.key_values);
  merge_sorted(into.cells, from.cells, is_cell_before, reconcile_cells);
  remove_shadowed_data(into, {});
}

// Splits the range tombstones of `left` and `right` at every bound, and assigns each interval the
// deletion `choose(left_deletion, right_deletion)`.
template <class Choose>
std::vector<RangeTombstone> overlay_range_tombstones(const Partition& left, const Partition& right,
                                                     Choose choose) {
  std::vector<std::string_view> bounds;
  for (const Partition* side : {&left, &right}) {
    const std::size_t middle = bounds.size();
    for (const RangeTombstone& range : side->ranges) {
      bounds.insert(bounds.end(), {range.rows.start, range.rows.end});
    }
    std::inplace_merge(bounds.begin(), bounds.begin() + middle, bounds.end());
  }
  bounds.erase(std::unique(bounds.begin(), bounds.end()), bounds.end());

  std::vector<RangeTombstone> ranges;
  for (std::size_t i = 0; i + 1 < bounds.size(); ++i) {
    const Deletion deletion =
        choose(left.get_covering_deletion(bounds[i]), right.get_covering_deletion(bounds[i]));
    if (!deletion) continue;
    if (!ranges.empty() && ranges.back().deletion == deletion &&
        ranges.back().rows.end == bounds[i]) {
      ranges.back().rows.end = bounds[i + 1];
    } else {
      ranges.push_back({{std::string(bounds[i]), std::string(bounds[i + 1])}, deletion});
    }
  }
  return ranges;
}

Row compute_difference(const Row& merged, const Row* replica_data) {
  if (replica_data == nullptr) return merged;
  Row missing{.clustering = merged.clustering, .key_values = merged.key_values};
  if (merged.deletion > replica_data->deletion) missing.deletion = merged.deletion;
  for (const Cell& cell : merged.cells) {
    const auto replica_version =
        std::ranges::lower_bound(replica_data->cells, cell, is_cell_before);
    if (replica_version == replica_data->cells.end() || *replica_version != cell)
      missing.cells.push_back(cell);
  }
  return missing;
}

class TombstonePurger {
 public:
  explicit TombstonePurger(const PurgeRule& rule) : rule_(rule) {}

  bool try_purge(Deletion deletion) {
    const bool is_purgeable = deletion && deletion.deleted_at < rule_.gc_before &&
                              deletion.timestamp < rule_.written_before;
    has_purged_ |= is_purgeable;
    return is_purgeable;
  }

  void purge_row(Row& row) {
    if (try_purge(row.deletion)) row.deletion = {};
    for (Cell& cell : row.cells) {
      if (cell.ttl == 0 || cell.is_live(rule_.now) || cell.column == row_marker) continue;
      // The tombstone's deletion time is the write time, since the cell has been replicating since
      // then.
      cell.kind = CellKind::tombstone;
      cell.local_deletion_time -= std::exchange(cell.ttl, 0);
      cell.value.clear();
    }
    std::erase_if(row.cells, [this](const Cell& cell) {
      return !cell.is_live(rule_.now) && try_purge({cell.timestamp, cell.local_deletion_time});
    });
  }

  bool has_purged() const { return has_purged_; }

 private:
  PurgeRule rule_;
  bool has_purged_ = false;
};

}  // namespace

void merge_partitions(Partition& into, Partition from) {
  remove_shadowed_data(from, into);
  remove_shadowed_data(into, from);
  const Deletion partition_deletion = std::max(into.deletion, from.deletion);
  if (from.deletion || !from.ranges.empty()) {
    into.ranges =
        overlay_range_tombstones(into, from, [partition_deletion](Deletion left, Deletion right) {
          return std::max(left, right) > partition_deletion ? std::max(left, right) : Deletion{};
        });
  }
  into.deletion = partition_deletion;
  merge_rows(into.statics, from.statics);
  merge_sorted(
      into.rows, from.rows,
      [](const Row& left, const Row& right) { return left.clustering < right.clustering; },
      merge_rows);
}

void merge_partitions(std::vector<Partition>& into, std::vector<Partition> from) {
  merge_sorted(
      into, from,
      [](const Partition& left, const Partition& right) { return left.key < right.key; },
      [](Partition& target, Partition& other) { merge_partitions(target, std::move(other)); });
}

void normalize_row(Row& row) {
  if (row.cells.size() < 2 && !row.deletion) return;
  std::ranges::sort(row.cells, is_cell_before);
  std::size_t kept_count = 0;
  for (std::size_t next = 0; next < row.cells.size(); ++next) {
    if (kept_count > 0 && !is_cell_before(row.cells[kept_count - 1], row.cells[next])) {
      reconcile_cells(row.cells[kept_count - 1], row.cells[next]);
    } else {
      if (kept_count != next) row.cells[kept_count] = std::move(row.cells[next]);
      ++kept_count;
    }
  }
  row.cells.resize(kept_count);
  remove_shadowed_data(row, {});
}

Partition compute_difference(const Partition& merged, const Partition& replica_data) {
  Partition missing{.key = merged.key};
  if (merged.deletion > replica_data.deletion) missing.deletion = merged.deletion;
  missing.ranges = overlay_range_tombstones(
      merged, replica_data, [&](Deletion required, Deletion replica_version) {
        return required > replica_version && required > merged.deletion ? required : Deletion{};
      });
  missing.statics = compute_difference(merged.statics, &replica_data.statics);
  for (const Row& row : merged.rows) {
    Row missing_row = compute_difference(row, replica_data.find_row(row.clustering));
    if (!missing_row.empty()) missing.rows.push_back(std::move(missing_row));
  }
  return missing;
}

bool purge_tombstones(Partition& partition, const PurgeRule& rule) {
  TombstonePurger purger(rule);
  if (purger.try_purge(partition.deletion)) partition.deletion = {};
  std::erase_if(partition.ranges,
                [&](const RangeTombstone& range) { return purger.try_purge(range.deletion); });
  purger.purge_row(partition.statics);
  for (Row& row : partition.rows) purger.purge_row(row);
  std::erase_if(partition.rows, [](const Row& row) { return row.empty(); });
  return purger.has_purged();
}

}  // namespace faultline::server
