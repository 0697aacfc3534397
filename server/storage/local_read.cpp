#include "server/storage/local_read.h"

#include <algorithm>

#include "server/data/partition_buffer.h"
#include "server/storage/store.h"
#include "server/types/request_error.h"

namespace faultline::server {
namespace {

template <class Transform>
void transform_rows(Partition& partition, Transform transform) {
  transform(partition.statics);
  for (Row& row : partition.rows) transform(row);
  std::erase_if(partition.rows, [](const Row& row) { return row.empty(); });
}

// Clears the values of columns not in `selected_columns`. Their cells are kept only if they may
// outlive the row marker.
void skip_values(const std::vector<ColumnId>& selected_columns, Row& row) {
  const auto is_skipped = [&](const Cell& cell) {
    return cell.column != row_marker && !std::ranges::binary_search(selected_columns, cell.column);
  };
  if (!row.cells.empty() && row.cells[0].column == row_marker) {
    std::erase_if(row.cells, [&, marker_timestamp = row.cells[0].timestamp](const Cell& cell) {
      return cell.timestamp < marker_timestamp && is_skipped(cell);
    });
  }
  for (Cell& cell : row.cells) {
    if (is_skipped(cell)) cell.value.clear();
  }
}

// Returns the clustering of the row at offset `count` in read order, or null if there is none.
const std::string* find_clustering_at_offset(const Partition& partition,
                                             std::span<const Slice> slices, bool reversed,
                                             std::size_t count) {
  if (partition.rows.size() <= count) return nullptr;
  for (std::size_t i = 0; i < slices.size(); ++i) {
    const std::span<const Row> rows =
        partition.get_rows(slices[reversed ? slices.size() - 1 - i : i]);
    if (count < rows.size()) return &rows[reversed ? rows.size() - 1 - count : count].clustering;
    count -= rows.size();
  }
  return nullptr;
}

std::size_t count_live_rows(const Partition& partition, Seconds now) {
  return std::ranges::count_if(partition.rows, [now](const Row& row) { return row.is_live(now); });
}

}  // namespace

PurgeRule make_purge_rule(const Table& table, Seconds now) {
  const TableOptions& options = table.options;
  return {now, options.only_purge_repaired_tombstones ? 0 : now - options.gc_grace_seconds};
}

void remove_dropped_columns(const Table& table, Partition& partition) {
  for (const DroppedColumn& dropped : table.dropped) {
    transform_rows(partition, [&](Row& row) {
      std::erase_if(row.cells, [&](const Cell& cell) {
        return cell.column == dropped.column.id && cell.timestamp <= dropped.dropped_at;
      });
    });
  }
}

LocalReadBuilder::LocalReadBuilder(const ReadCommand& command, std::uint64_t max_tombstone_count)
    : command_(command),
      remaining_tombstone_count_(max_tombstone_count),
      remaining_row_count_(std::max<std::size_t>(command.limit, 1)) {}

bool LocalReadBuilder::add_partition(std::span<const Partition* const> versions) {
  static const Slice all_rows;
  std::span<const Slice> slices = command_.slices;
  if (slices.empty()) slices = {&all_rows, 1};
  std::vector<Slice> remaining_slices;
  if (command_.after && command_.after->key == versions.front()->key) {
    if (!command_.after->clustering) return true;
    remaining_slices = clip_slices_after({slices.begin(), slices.end()},
                                         *command_.after->clustering, command_.reversed);
    slices = remaining_slices;
  }

  Partition partition = merge_versions(versions, slices);
  apply_limit(partition);
  count_tombstones(partition);
  if (command_.columns) {
    transform_rows(partition, [this](Row& row) { skip_values(*command_.columns, row); });
  }
  if (!partition.empty()) result_.partitions.push_back(std::move(partition));
  return !result_.stopped_at;
}

// Merges only about as many rows as the limit requires, and retries with a larger window if too
// many are deleted or filtered out.
Partition LocalReadBuilder::merge_versions(std::span<const Partition* const> versions,
                                           std::span<const Slice> slices) {
  for (std::size_t budget = remaining_row_count_;; budget *= 4) {
    std::vector<Slice> window;
    for (const Partition* version : versions) {
      const std::span<const Slice> current = window.empty() ? slices : window;
      if (const std::string* last =
              find_clustering_at_offset(*version, current, command_.reversed, budget)) {
        window = clip_slices_through({current.begin(), current.end()}, *last, command_.reversed);
      }
    }
    const std::span<const Slice> selected_slices = window.empty() ? slices : window;
    Partition partition = versions.front()->select_slices(selected_slices);
    if (versions.size() > 1) scanned_entry_count_ += count_entries(partition);
    for (const Partition* version : versions.subspan(1)) {
      Partition selected = version->select_slices(selected_slices);
      scanned_entry_count_ += count_entries(selected);
      merge_partitions(partition, std::move(selected));
    }
    remove_dropped_columns(*command_.table, partition);
    purge_tombstones(partition, make_purge_rule(*command_.table, command_.now));
    apply_filters(partition);
    if (window.empty() || count_live_rows(partition, command_.now) >= remaining_row_count_)
      return partition;
  }
}

void LocalReadBuilder::apply_filters(Partition& partition) const {
  if (command_.filters.empty()) return;
  const auto passes_filters = [&](const Row& row) {
    try {
      return matches_filters(*command_.table, command_.filters, command_.match_any_filter,
                             partition, row, command_.now);
    } catch (const RequestError&) {
      return true;  // the coordinator filters again, and reports the error to the client
    }
  };
  // Filters on only partition key and static columns keep or drop the entire partition.
  if (passes_filters(Row())) return;
  std::erase_if(partition.rows,
                [&](const Row& row) { return !row.is_live(command_.now) || !passes_filters(row); });
  if (partition.rows.empty()) partition = {.key = partition.key};
}

void LocalReadBuilder::apply_limit(Partition& partition) {
  const std::size_t count = partition.rows.size();
  const std::size_t initial_remaining_count = remaining_row_count_;
  for (std::size_t i = 0; i < count; ++i) {
    const Row& row = partition.rows[command_.reversed ? count - 1 - i : i];
    if (!row.is_live(command_.now)) continue;
    --remaining_row_count_;
    if (remaining_row_count_ > 0) continue;
    result_.stopped_at = {partition.key, row.clustering};
    if (i + 1 < count || !partition.ranges.empty()) {
      partition = partition.select_slices(
          clip_slices_through({Slice()}, row.clustering, command_.reversed));
    }
    return;
  }
  if (remaining_row_count_ == initial_remaining_count && partition.statics.is_live(command_.now)) {
    --remaining_row_count_;
    if (remaining_row_count_ == 0) result_.stopped_at = {partition.key};
  }
}

void LocalReadBuilder::count_tombstones(const Partition& partition) {
  std::uint64_t count = 2 * partition.ranges.size();  // Cassandra counts both bounds
  for (const Row& row : partition.rows) {
    const std::size_t cells = std::ranges::count(row.cells, CellKind::tombstone, &Cell::kind);
    count += cells == 0 && row.deletion ? 1 : cells;
  }
  if (count > remaining_tombstone_count_) {
    throw TombstoneLimitError("the read scanned more tombstones than tombstone_failure_threshold");
  }
  remaining_tombstone_count_ -= count;
}

}  // namespace faultline::server
