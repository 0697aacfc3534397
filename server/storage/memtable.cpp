#include "server/storage/memtable.h"

#include <algorithm>
#include <utility>

namespace faultline::server {

void Memtable::apply_update(Partition update) {
  for_each_timestamp(update, [this](Timestamp timestamp) {
    oldest_timestamp_ = std::min(oldest_timestamp_, timestamp);
  });
  const auto [entry, added] = partitions_.try_emplace(update.key);
  entry->second.apply_update(std::move(update));
  if (added) unordered_.push_back({entry->first.token, &entry->first, &entry->second});
}

PartitionBuffer* Memtable::find(const PartitionKey& key) {
  const auto found = partitions_.find(key);
  return found == partitions_.end() ? nullptr : &found->second;
}

Memtable::Iterator Memtable::seek_partition(const PartitionKey& first) {
  std::sort(unordered_.begin(), unordered_.end());
  ordered_.insert(unordered_.begin(), unordered_.end());
  unordered_.clear();
  return ordered_.lower_bound({first.token, &first, nullptr});
}

}  // namespace faultline::server
