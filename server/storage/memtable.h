#pragma once

#include <limits>
#include <vector>

#include <absl/container/btree_set.h>
#include <absl/container/node_hash_map.h>

#include "server/data/partition_buffer.h"

namespace faultline::server {

// The unflushed partitions of one table. Writes and point reads use a hash table; new partitions
// are sorted into token order lazily, by `seek`.
class Memtable {
 public:
  // `token` is duplicated so that comparisons rarely dereference `key`.
  struct OrderedEntry {
    Token token;
    const PartitionKey* key;
    PartitionBuffer* partition;

    bool operator<(const OrderedEntry& other) const {
      return token != other.token ? token < other.token : *key < *other.key;
    }
  };
  using Iterator = absl::btree_set<OrderedEntry>::const_iterator;

  void apply_update(Partition update);
  // Returns null if `key` is absent.
  PartitionBuffer* find(const PartitionKey& key);
  bool contains(const PartitionKey& key) const { return partitions_.contains(key); }

  // Returns an iterator in token order, starting at `first`. It is valid until the next change.
  Iterator seek_partition(const PartitionKey& first);
  Iterator end() const { return ordered_.end(); }

  bool empty() const { return partitions_.empty(); }
  Timestamp get_oldest_timestamp() const { return oldest_timestamp_; }

 private:
  struct TokenHash {
    std::size_t operator()(const PartitionKey& key) const { return key.token; }
  };

  absl::node_hash_map<PartitionKey, PartitionBuffer, TokenHash> partitions_;
  absl::btree_set<OrderedEntry> ordered_;
  std::vector<OrderedEntry> unordered_;
  Timestamp oldest_timestamp_ = std::numeric_limits<Timestamp>::max();
};

}  // namespace faultline::server
