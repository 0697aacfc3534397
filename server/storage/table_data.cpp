#include "server/storage/table_data.h"

#include <algorithm>
#include <limits>

#include "base/contains.h"
#include "server/data/merge.h"
#include "server/storage/local_read.h"

namespace faultline::server {
namespace {

// SizeTieredCompactionStrategy's defaults.
constexpr std::uint64_t min_sstable_bytes = 50 << 20;
constexpr std::size_t max_compaction_input_count = 32;

Partition merge_partition_versions(PartitionVersions versions) {
  Partition partition = *versions.front();
  for (const Partition* version : versions.subspan(1)) merge_partitions(partition, *version);
  return partition;
}

// Returns whether `read` needs more partitions. `recent` is the memtable's part of `versions`, or
// null.
bool read_partition(LocalReadBuilder& read, PartitionVersions versions, PartitionBuffer* recent) {
  const std::size_t scanned_before = read.get_scanned_entry_count();
  const bool needs_more = read.add_partition(versions);
  if (recent != nullptr) recent->record_read(read.get_scanned_entry_count() - scanned_before);
  return needs_more;
}

}  // namespace

ReadResult TableData::read_partitions(const ReadCommand& command) {
  LocalReadBuilder read(command, context_.settings.tombstone_failure_threshold);
  if (!command.key) {
    PartitionKey first{.token = command.tokens.first};
    if (command.after) first = std::max(first, command.after->key);
    iterate_partitions(get_sstables(), true, first, command.tokens.last,
                       [&](PartitionVersions versions) {
                         PartitionBuffer* recent =
                             versions.size() > 1 ? memtable_.find(versions.front()->key) : nullptr;
                         return read_partition(read, versions, recent);
                       });
    return read.take_result();
  }
  versions_.clear();
  PartitionBuffer* recent = memtable_.find(*command.key);
  if (recent != nullptr) recent->append_runs(versions_);
  for (const auto& sstable : sstables) {
    if (const auto key_index = sstable->find(*command.key))
      versions_.push_back(&sstable->load_cached(*key_index));
  }
  if (!versions_.empty()) read_partition(read, versions_, recent);
  return read.take_result();
}

void TableData::scan_partitions(TokenSpan tokens, const std::function<void(Partition)>& visit) {
  iterate_partitions(get_sstables(), true, {.token = tokens.first}, tokens.last,
                     [&](PartitionVersions versions) {
                       visit(merge_partition_versions(versions));
                       return true;
                     });
}

void TableData::iterate_partitions(const SSTableList& files, bool with_memtable,
                                   const PartitionKey& first, Token last,
                                   const std::function<bool(PartitionVersions)>& visit) {
  auto recent = with_memtable ? memtable_.seek_partition(first) : memtable_.end();
  std::vector<std::size_t> key_indexes;
  for (const SSTable* file : files) {
    key_indexes.push_back(std::ranges::lower_bound(file->get_keys(), first) -
                          file->get_keys().begin());
  }
  const auto peek_next_key = [&](std::size_t file) {
    return key_indexes[file] < files[file]->get_keys().size()
               ? &files[file]->get_keys()[key_indexes[file]]
               : nullptr;
  };
  std::vector<const Partition*> versions;
  do {
    const PartitionKey* min_key = recent == memtable_.end() ? nullptr : recent->key;
    for (std::size_t file = 0; file < files.size(); ++file) {
      const PartitionKey* key = peek_next_key(file);
      if (key != nullptr && (min_key == nullptr || *key < *min_key)) min_key = key;
    }
    if (min_key == nullptr || min_key->token > last) return;

    versions.clear();
    if (recent != memtable_.end() && *recent->key == *min_key) {
      recent->partition->append_runs(versions);
      ++recent;
    }
    for (std::size_t file = 0; file < files.size(); ++file) {
      const PartitionKey* key = peek_next_key(file);
      if (key != nullptr && *key == *min_key)
        versions.push_back(&files[file]->load_partition(key_indexes[file]++));
    }
  } while (visit(versions));
}

void TableData::flush_memtable(std::uint64_t number) {
  if (memtable_.empty()) return;
  SSTable::Writer writer(context_.disk, number);
  for (auto entry = memtable_.seek_partition({.token = TokenSpan().first});
       entry != memtable_.end(); ++entry) {
    writer.add_partition(entry->partition->consolidate_updates());
  }
  if (auto written = writer.finish_sstable()) sstables.push_back(std::move(written));
  memtable_ = {};
  context_.coverage.record_hit(CoveragePoint::flush);
}

void TableData::compact_sstables(const SSTableList& inputs, std::uint64_t number,
                                 const PartitionPredicate& keep) {
  if (inputs.empty()) return;
  PurgeRule rule = make_purge_rule(*table, to_epoch_seconds(context_.host.get_wall_clock()));
  if (context_.has_bug(Bug::early_tombstone_purge)) rule.gc_before = no_expiry;

  SSTable::Writer writer(context_.disk, number);
  const TokenSpan ring;
  iterate_partitions(
      inputs, false, {.token = ring.first}, ring.last, [&](PartitionVersions versions) {
        if (keep && !keep(*table, versions.front()->key.token)) return true;
        Partition partition = merge_partition_versions(versions);
        remove_dropped_columns(*table, partition);
        rule.written_before = find_oldest_uncompacted_timestamp(inputs, partition.key);
        if (purge_tombstones(partition, rule)) context_.coverage.record_hit(CoveragePoint::purge);
        writer.add_partition(partition);
        return true;
      });
  std::unique_ptr<SSTable> written = writer.finish_sstable();
  std::erase_if(sstables, [&](const auto& sstable) { return contains(inputs, sstable.get()); });
  if (written) sstables.push_back(std::move(written));
  context_.coverage.record_hit(CoveragePoint::compaction);
}

Timestamp TableData::find_oldest_uncompacted_timestamp(const SSTableList& inputs,
                                                       const PartitionKey& key) const {
  Timestamp oldest = std::numeric_limits<Timestamp>::max();
  if (memtable_.contains(key) && !context_.has_bug(Bug::purge_ignores_memtable)) {
    oldest = memtable_.get_oldest_timestamp();
  }
  for (const auto& sstable : sstables) {
    if (!contains(inputs, sstable.get()) && sstable->find(key)) {
      oldest = std::min(oldest, sstable->get_oldest_timestamp());
    }
  }
  return oldest;
}

TableData::SSTableList TableData::get_sstables() const {
  SSTableList all;
  for (const auto& sstable : sstables) all.push_back(sstable.get());
  return all;
}

TableData::SSTableList TableData::find_full_tier() const {
  if (!table || !table->options.compaction_enabled) return {};
  SSTableList by_size = get_sstables();
  std::ranges::stable_sort(by_size, {}, &SSTable::get_data_size);
  const auto min_threshold = static_cast<std::size_t>(table->options.compaction_threshold);
  SSTableList tier;
  std::uint64_t tier_bytes = 0;
  for (SSTable* sstable : by_size) {
    const bool has_similar_size = sstable->get_data_size() < min_sstable_bytes ||
                                  2 * sstable->get_data_size() * tier.size() < 3 * tier_bytes;
    if (tier.size() >= min_threshold &&
        (!has_similar_size || tier.size() >= max_compaction_input_count))
      break;
    if (!has_similar_size) {
      tier.clear();
      tier_bytes = 0;
    }
    tier.push_back(sstable);
    tier_bytes += sstable->get_data_size();
  }
  return tier.size() >= min_threshold ? tier : SSTableList();
}

}  // namespace faultline::server
