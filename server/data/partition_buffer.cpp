#include "server/data/partition_buffer.h"

#include <utility>

#include "server/data/merge.h"

namespace faultline::server {
namespace {

// Merging an update into a run is linear in the run's size.
constexpr std::size_t max_newest_entry_count = 128;

}  // namespace

std::size_t count_entries(const Partition& partition) {
  std::size_t count =
      partition.ranges.size() + partition.rows.size() + partition.statics.cells.size();
  for (const Row& row : partition.rows) count += row.cells.size();
  return count;
}

void PartitionBuffer::apply_update(Partition update) {
  const std::size_t entry_count = count_entries(newest_);
  if (entry_count >= max_newest_entry_count) {
    older_.push_back({std::exchange(newest_, {}), entry_count});
    while (older_.size() > 1 &&
           older_[older_.size() - 2].entry_count < 2 * older_.back().entry_count) {
      merge_last_runs();
    }
  }
  if (newest_.empty()) {
    newest_ = std::move(update);
  } else {
    merge_partitions(newest_, std::move(update));
  }
}

void PartitionBuffer::append_runs(std::vector<const Partition*>& runs) const {
  for (const SortedRun& run : older_) runs.push_back(&run.partition);
  runs.push_back(&newest_);
}

Partition& PartitionBuffer::consolidate_updates() {
  for (; !older_.empty(); older_.pop_back()) {
    merge_partitions(older_.back().partition, std::move(newest_));
    newest_ = std::move(older_.back().partition);
  }
  scanned_entry_count_ = 0;
  return newest_;
}

void PartitionBuffer::record_read(std::size_t scanned_entry_count) {
  if (older_.empty()) return;
  scanned_entry_count_ += scanned_entry_count;
  if (scanned_entry_count_ >= older_.front().entry_count) consolidate_updates();
}

void PartitionBuffer::merge_last_runs() {
  Partition last = std::move(older_.back().partition);
  older_.pop_back();
  SortedRun& run = older_.back();
  merge_partitions(run.partition, std::move(last));
  run.entry_count = count_entries(run.partition);
}

}  // namespace faultline::server
