#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "server/data/merge.h"
#include "server/data/read.h"

namespace faultline::server {

// Returns the rule implied by gc_grace_seconds and only_purge_repaired_tombstones. Only incremental
// repair marks data as repaired, and this server does not implement it.
PurgeRule make_purge_rule(const Table& table, Seconds now);

void remove_dropped_columns(const Table& table, Partition& partition);

// Builds one replica's response to `command` from its partitions, which are added in token order.
class LocalReadBuilder {
 public:
  LocalReadBuilder(const ReadCommand& command, std::uint64_t max_tombstone_count);

  // Adds the stored `versions` of the next partition, and returns whether more partitions are
  // needed. Throws `TombstoneLimitError`.
  bool add_partition(std::span<const Partition* const> versions);
  ReadResult take_result() { return std::move(result_); }
  // The rows, cells and range tombstones that were copied from partitions with several versions.
  std::size_t get_scanned_entry_count() const { return scanned_entry_count_; }

 private:
  Partition merge_versions(std::span<const Partition* const> versions,
                           std::span<const Slice> slices);
  void apply_filters(Partition& partition) const;
  void count_tombstones(const Partition& partition);
  // Counts live rows against the limit. At the limit, truncates `partition` and sets `stopped_at`.
  void apply_limit(Partition& partition);

  const ReadCommand& command_;
  std::uint64_t remaining_tombstone_count_;
  std::size_t remaining_row_count_;
  std::size_t scanned_entry_count_ = 0;
  ReadResult result_;
};

}  // namespace faultline::server
