#pragma once

#include <functional>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "server/context.h"
#include "server/data/read.h"
#include "server/storage/memtable.h"
#include "server/storage/sstable.h"

namespace faultline::server {

// The versions of one partition in the memtable and the SSTables.
using PartitionVersions = std::span<const Partition* const>;

// One table's memtable and SSTables. Calls that read or write files throw DiskError.
class TableData {
 public:
  using PartitionPredicate = std::function<bool(const Table&, Token)>;
  using SSTableList = std::vector<SSTable*>;

  explicit TableData(ServerContext& context) : context_(context) {}

  TablePtr table;  // null until the schema is known
  bool durable_writes = true;
  std::vector<std::unique_ptr<SSTable>> sstables;

  void apply_update(Partition update) { memtable_.apply_update(std::move(update)); }

  // Throws `TombstoneLimitError`.
  ReadResult read_partitions(const ReadCommand& command);
  void scan_partitions(TokenSpan tokens, const std::function<void(Partition)>& visit);

  // These write the SSTable of the given number, unless it would be empty.
  void flush_memtable(std::uint64_t number);
  void compact_sstables(const SSTableList& inputs, std::uint64_t number,
                        const PartitionPredicate& keep = {});

  SSTableList get_sstables() const;
  // Returns similarly sized SSTables that are due for compaction, or an empty list.
  SSTableList find_full_tier() const;

 private:
  // Visits partitions from `first` on, until `visit` returns false.
  void iterate_partitions(const SSTableList& files, bool with_memtable, const PartitionKey& first,
                          Token last, const std::function<bool(PartitionVersions)>& visit);
  // Returns the minimum timestamp of the memtable and SSTables outside `inputs` that contain `key`.
  // A tombstone that could shadow their data must not be purged.
  Timestamp find_oldest_uncompacted_timestamp(const SSTableList& inputs,
                                              const PartitionKey& key) const;

  ServerContext& context_;
  Memtable memtable_;
  std::vector<const Partition*> versions_;  // reused to avoid allocations
};

}  // namespace faultline::server
