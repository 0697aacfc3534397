#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "server/storage/commit_log.h"
#include "server/storage/manifest.h"
#include "server/storage/store.h"
#include "server/storage/table_data.h"

namespace faultline::server {

// The implementation of `Store`: orders writes, syncs and the jobs that change the set of files.
class Store::StorageEngine {
 public:
  // Changes SSTables. The manifest is saved afterwards.
  using MaintenanceCallback = std::function<void()>;

  StorageEngine(ServerContext& context, FailureHandler failed);

  void apply_mutation(Mutation mutation, std::string_view encoded, StatusCallback done);
  // Erases `key` if `value` is nullopt.
  void set_state(MetadataNamespace space, std::string_view key,
                 std::optional<std::string_view> value, StatusCallback done);
  void sync_commit_log(StatusCallback done);
  void set_schema(const Schema& schema);

  // Jobs run sequentially, in submission order.
  void add_job(bool flush_first, MaintenanceCallback action, StatusCallback done);
  void compact_full_tiers();
  // Compacts all SSTables of each table of a keyspace, or of all keyspaces.
  void compact_all(const std::string& keyspace, const TableData::PartitionPredicate& keep);

  // Stops the node for a disk failure. Only logs a `CorruptFileError`.
  void handle_disk_error(const DiskError& error);

  // Null for an unknown table.
  TableData* find_table_data(TableId table);
  const NodeState& get_state() const { return state_; }

 private:
  struct PendingWrite {
    std::uint64_t entry = 0;  // of the commit log
    Mutation mutation;        // to apply once that is synced, unless empty
    StatusCallback done;
  };
  struct MaintenanceJob {
    bool flush_first = false;
    MaintenanceCallback action;
    StatusCallback done;
  };

  void replay_entry(std::string_view entry, bool in_tail);
  void apply_state(std::string_view body);
  void complete_synced_writes();
  void record_unflushed_bytes(std::size_t bytes);
  void defer_callback(StatusCallback done);
  void start_job();
  void run_job(std::optional<std::uint64_t> new_segment);
  void end_job(const Status& status);
  void report_failure(const std::string& reason);

  ServerContext& context_;
  FailureHandler failure_handler_;
  Status health_;
  CommitLog log_;
  NodeState state_;
  std::map<TableId, TableData> tables_;
  Manifest manifest_;
  std::size_t unflushed_bytes_ = 0;
  std::deque<PendingWrite> pending_writes_;
  std::vector<StatusCallback> deferred_callbacks_;  // to be called from the event loop
  std::deque<MaintenanceJob> jobs_;                 // the first is in progress
};

}  // namespace faultline::server
