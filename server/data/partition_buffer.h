#pragma once

#include <cstddef>
#include <vector>

#include "server/data/partition.h"

namespace faultline::server {

// Accumulates updates to one partition, in any clustering order, in amortized O(log n) per row,
// cell or range tombstone. It is a log-structured merge tree: updates are merged into a small
// newest run, and older runs at least double in size. A small partition is a single run.
class PartitionBuffer {
 public:
  void apply_update(Partition update);

  // Appends the runs, whose merge is the partition. They are valid until the next change.
  void append_runs(std::vector<const Partition*>& runs) const;
  // Merges all runs into one.
  Partition& consolidate_updates();
  // Consolidates once the total `scanned_entry_count` reaches the cost of consolidation. This
  // bounds the read overhead of multiple runs and of rows that a newer run shadows.
  void record_read(std::size_t scanned_entry_count);

 private:
  struct SortedRun {
    Partition partition;
    std::size_t entry_count = 0;
  };

  void merge_last_runs();

  Partition newest_;
  std::vector<SortedRun> older_;  // oldest and largest first
  std::size_t scanned_entry_count_ = 0;
};

// Returns the number of rows, cells and range tombstones in `partition`.
std::size_t count_entries(const Partition& partition);

}  // namespace faultline::server
