#include "server/coordinator/counter_cache.h"

#include <utility>

#include "server/data/merge.h"

namespace faultline::server {
namespace {

constexpr std::size_t max_partitions = 100'000;  // per table

Partition extract_shards(Partition partition) {
  const auto strip_non_counter_data = [](Row& row) {
    row.deletion = {};
    std::erase_if(row.cells, [](const Cell& cell) { return cell.kind != CellKind::counter; });
  };
  partition.deletion = {};
  partition.ranges.clear();
  strip_non_counter_data(partition.statics);
  for (Row& row : partition.rows) strip_non_counter_data(row);
  std::erase_if(partition.rows, [](const Row& row) { return row.empty(); });
  return partition;
}

}  // namespace

void CounterCache::merge_cached_shards(TableId table, const Partition& update,
                                       Partition& stored) const {
  const auto partitions = tables_.find(table);
  if (partitions == tables_.end()) return;
  const auto cached = partitions->second.find(update.key);
  if (cached == partitions->second.end()) return;
  std::vector<Slice> rows;
  rows.reserve(update.rows.size());
  for (const Row& row : update.rows) rows.push_back(Slice::make_for_row(row.clustering));
  stored = extract_shards(std::move(stored));
  std::vector<const Partition*> runs;
  cached->second.append_runs(runs);
  for (const Partition* run : runs) merge_partitions(stored, run->select_slices(rows));
}

void CounterCache::store_shards(TableId table, const Partition& update) {
  auto& partitions = tables_[table];
  if (partitions.size() >= max_partitions) partitions.clear();
  partitions[update.key].apply_update(extract_shards(update));
}

}  // namespace faultline::server
