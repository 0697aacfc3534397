#pragma once

#include <map>

#include "server/data/partition_buffer.h"

namespace faultline::server {

// The counter shards that this node last wrote as the leader. Cassandra caches them to avoid a
// read, and DELETE does not invalidate them, so a deleted counter may resume from its old value.
class CounterCache {
 public:
  // Adds to `stored` the cached shards of the rows that `update` touches.
  void merge_cached_shards(TableId table, const Partition& update, Partition& stored) const;
  void store_shards(TableId table, const Partition& update);
  // Call when `table` is truncated or receives streamed data.
  void invalidate_table(TableId table) { tables_.erase(table); }

 private:
  std::map<TableId, std::map<PartitionKey, PartitionBuffer>> tables_;
};

}  // namespace faultline::server
