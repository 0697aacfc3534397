#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "server/context.h"
#include "server/data/read.h"

namespace faultline::server {

// A read scanned more tombstones than tombstone_failure_threshold.
struct TombstoneLimitError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The namespaces of node-local metadata. Each is a small map from bytes to bytes.
enum class MetadataNamespace : std::uint8_t { schema, node, peers, paxos, batchlog, objects };
using MetadataMap = std::map<std::string, std::string, std::less<>>;

// One node's data: commit log, memtables and SSTables. Its files' names begin with `commitlog-`,
// `sstable-` or `manifest`. It sets no timer while idle. Every `done` may be empty.
class Store {
 public:
  // Called once, from the loop, when the commit log cannot be written or the disk fails.
  // Cassandra's default policies, both `stop`, then end gossip and the native transport.
  using FailureHandler = std::function<void(const std::string& reason)>;

  // Replays the commit log. Throws `HarnessError` if synced data is corrupt.
  Store(ServerContext& context, FailureHandler failed);
  ~Store();

  // Calls `done` when the write may be acknowledged. In batch and group mode, the write becomes
  // visible to reads only then. A write to an unknown table fails.
  void apply_mutation(const Mutation& mutation, StatusCallback done);
  // Applies an encoded `mutation`, which avoids re-encoding it. Throws `MalformedBytesError`.
  void apply_mutation(std::string_view mutation, StatusCallback done);

  // Throws DiskError, also for a bad checksum, and `TombstoneLimitError`. Either is a read failure.
  ReadResult read_partitions(const ReadCommand& command);
  // Calls `visit` for each complete partition in token order, including its tombstones, for repair
  // and streaming. Throws `DiskError`.
  void scan_partitions(TableId table, TokenSpan tokens,
                       const std::function<void(Partition)>& visit);

  // Makes all applied writes durable, regardless of the sync mode.
  void sync_commit_log(StatusCallback done);
  // Writes all memtables to SSTables, and compacts tiers that have filled.
  void flush_memtables(StatusCallback done);
  // These act on `keyspace`, or on all keyspaces if it is empty. Neither flushes. `compact` is a
  // major compaction; `cleanup` keeps only the partitions that `is_owned` accepts.
  void compact_keyspace(const std::string& keyspace, StatusCallback done);
  void run_cleanup(const std::string& keyspace, std::function<bool(const Table&, Token)> is_owned,
                   StatusCallback done);
  void truncate_table(TableId table, StatusCallback done);

  // State changes are visible immediately, and are written to the commit log like mutations.
  const MetadataMap& get_state(MetadataNamespace space) const;
  void put_state(MetadataNamespace space, std::string_view key, std::string_view value,
                 StatusCallback done);
  void erase_state(MetadataNamespace space, std::string_view key, StatusCallback done);

  // For the catalog. The data of tables that are not listed is dropped.
  void set_schema(const Schema& schema);

 private:
  class StorageEngine;
  std::unique_ptr<StorageEngine> engine_;
};

}  // namespace faultline::server
