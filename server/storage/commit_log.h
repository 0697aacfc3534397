#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "server/context.h"

namespace faultline::server {

// Checksummed entries in a series of segment files. Entries are numbered from 1 at each start.
class CommitLog {
 public:
  struct CommitLogCallbacks {
    std::function<void()> synced;  // called when `get_synced_count()` has increased
    std::function<void(const std::string& reason)> failed;
  };
  // `in_tail` marks the entries in the last disk block of the log.
  using ReplayHandler = std::function<void(std::string_view entry, bool in_tail)>;

  CommitLog(ServerContext& context, CommitLogCallbacks handlers);

  // Replays the segments from `first_segment` on, and starts a new one. Skips a tail torn by a
  // crash. Throws `DiskError`, also for a corrupt entry that is known to have been synced.
  void replay_segments(std::uint64_t first_segment, const ReplayHandler& handler);

  // Whether a write may be acknowledged only once it is synced.
  bool acknowledges_after_sync() const { return mode_ != CommitLogSync::periodic; }

  // Appends an entry that consists of `kind` followed by `body`.
  void append_entry(std::uint8_t kind, std::string_view body);
  std::uint64_t get_added_count() const { return added_count_; }
  std::uint64_t get_synced_count() const { return synced_count_; }
  // Syncs all appended entries without waiting for the sync period or the group window.
  void sync_segments();

  // Sends later entries to a new segment, and returns its number.
  std::uint64_t begin_segment();

 private:
  void replay_segment(const std::string& file, bool is_last, const ReplayHandler& handler);
  bool flush_buffer();
  void end_sync(const Status& status);
  void report_failure(const std::string& reason);

  ServerContext& context_;
  CommitLogCallbacks handlers_;
  CommitLogSync mode_;
  std::uint64_t segment_ = 0;
  std::string file_;
  std::vector<std::string> unsynced_files_;  // earlier segments
  std::string buffer_;
  std::uint64_t written_bytes_ = 0;  // of this segment
  std::uint64_t synced_bytes_ = 0;
  std::uint64_t added_count_ = 0;
  std::uint64_t sync_requested_count_ = 0;  // entries to sync as soon as possible
  std::uint64_t synced_count_ = 0;
  bool is_syncing_ = false;
  struct {
    std::uint64_t entry_count = 0;
    std::uint64_t segment = 0;
    std::uint64_t bytes = 0;
  } in_flight_;  // the extent of the sync in progress
  bool has_failed_ = false;
  TimerId write_timer_ = 0;
  TimerId sync_timer_ = 0;
};

}  // namespace faultline::server
