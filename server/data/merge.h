#pragma once

#include <limits>
#include <vector>

#include "server/data/partition.h"

namespace faultline::server {

// Merges `from` into `into`: last write wins, with Cassandra's tie-breaking rules. Merging is
// commutative and associative, and idempotent except for counter deltas, which are summed.
void merge_partitions(Partition& into, Partition from);
// Merges two lists of partitions that are sorted in token order.
void merge_partitions(std::vector<Partition>& into, std::vector<Partition> from);

// Sorts and reconciles the cells of `row`, and removes those that its tombstones shadow.
void normalize_row(Row& row);

// Returns the data in `merged` that is missing from `replica_data`, a subset of `merged`. The
// result may be empty.
Partition compute_difference(const Partition& merged, const Partition& replica_data);

struct PurgeRule {
  Seconds now = 0;
  Seconds gc_before = 0;  // exclusive upper bound on a purged tombstone's deletion time
  Timestamp written_before = std::numeric_limits<Timestamp>::max();  // same, on its timestamp
};

// Converts expired cells to tombstones, and removes the tombstones that `rule` allows. Returns
// whether any were removed.
bool purge_tombstones(Partition& partition, const PurgeRule& rule);

}  // namespace faultline::server
