#include "server/storage/commit_log.h"

#include <optional>
#include <utility>

#include "runtime/wait.h"
#include "server/storage/checksum.h"
#include "server/storage/files.h"

namespace faultline::server {
namespace {

// Entry layout: format version, payload size, the segment's synced size when the entry was
// appended, payload, and a checksum of all preceding fields.
constexpr std::uint8_t log_format = 0xC1;
constexpr std::size_t header_bytes = 9;
constexpr std::size_t checksum_bytes = 4;
constexpr std::size_t disk_block_bytes = 512;
// In periodic mode, Cassandra writes a sync marker at this interval. A killed process loses the
// entries after the last marker.
constexpr Duration marker_interval = 100ms;

struct CommitLogEntry {
  std::string_view bytes;
  std::uint32_t synced_before = 0;
};

std::optional<CommitLogEntry> parse_entry(std::string_view segment, std::size_t offset) {
  ByteReader in(segment.substr(offset));
  if (in.get_remaining().size() < header_bytes + checksum_bytes) return std::nullopt;
  if (in.read_fixed<std::uint8_t>() != log_format) return std::nullopt;
  const std::size_t size = in.read_fixed<std::uint32_t>();
  const auto synced_before = in.read_fixed<std::uint32_t>();
  if (synced_before > offset || size + checksum_bytes > in.get_remaining().size())
    return std::nullopt;
  const std::string_view bytes = in.read_raw(size);
  if (in.read_fixed<std::uint32_t>() !=
      compute_checksum(segment.substr(offset, header_bytes + size))) {
    return std::nullopt;
  }
  return CommitLogEntry{bytes, synced_before};
}

// Returns whether a later entry records that `corrupt_offset` had been synced. If so, the
// corruption is not a torn write.
bool was_synced(std::string_view segment, std::size_t corrupt_offset) {
  for (std::size_t offset = corrupt_offset + 1; offset < segment.size(); ++offset) {
    const std::optional<CommitLogEntry> entry = parse_entry(segment, offset);
    if (entry && entry->synced_before > corrupt_offset) return true;
  }
  return false;
}

}  // namespace

CommitLog::CommitLog(ServerContext& context, CommitLogCallbacks handlers)
    : context_(context), handlers_(std::move(handlers)), mode_(context.settings.commitlog_sync) {
  if (context.has_bug(Bug::ack_before_sync)) mode_ = CommitLogSync::periodic;
}

void CommitLog::replay_segments(std::uint64_t first_segment, const ReplayHandler& handler) {
  segment_ = first_segment;
  for (const std::string& file : context_.disk.list_files()) {
    const std::optional<std::uint64_t> number = segment_files.parse_number(file);
    if (!number || *number < first_segment) continue;
    segment_ = *number + 1;
    unsynced_files_.push_back(file);
  }
  for (const std::string& file : unsynced_files_) {
    replay_segment(file, file == unsynced_files_.back(), handler);
  }
  file_ = segment_files.format_name(segment_);
}

void CommitLog::replay_segment(const std::string& file, bool is_last,
                               const ReplayHandler& handler) {
  const std::string segment = context_.disk.read_range(file, 0, context_.disk.get_file_size(file));
  std::size_t offset = 0;
  while (const std::optional<CommitLogEntry> entry = parse_entry(segment, offset)) {
    handler(entry->bytes, is_last && offset + disk_block_bytes >= segment.size());
    offset += header_bytes + entry->bytes.size() + checksum_bytes;
  }
  context_.coverage.record_hit(CoveragePoint::commitlog_replay);
  if (offset == segment.size()) return;
  // A read error in the last entry resembles a torn write, but a second read returns different
  // bytes.
  if (was_synced(segment, offset) || context_.disk.read_range(file, 0, segment.size()) != segment) {
    throw CorruptFileError(file);
  }
  context_.coverage.record_hit(CoveragePoint::torn_commitlog);
  context_.host.write_log(
      fmt::format("{} is torn or damaged at byte {}; skipping its last {} bytes", file, offset,
                  segment.size() - offset));
}

void CommitLog::append_entry(std::uint8_t kind, std::string_view body) {
  const std::size_t start = buffer_.size();
  ByteWriter out(buffer_);
  out.write_fixed(log_format);
  out.write_fixed(static_cast<std::uint32_t>(body.size() + 1));
  out.write_fixed(static_cast<std::uint32_t>(synced_bytes_));
  out.write_fixed(kind);
  out.write_raw(body);
  append_checksum(buffer_, start);
  ++added_count_;

  if (mode_ == CommitLogSync::batch) {
    sync_segments();
    return;
  }
  const bool periodic = mode_ == CommitLogSync::periodic;
  if (periodic && write_timer_ == 0) {
    write_timer_ = context_.host.schedule_task(marker_interval, [this] {
      write_timer_ = 0;
      flush_buffer();
    });
  }
  if (sync_timer_ != 0) return;
  const NodeSettings& settings = context_.settings;
  const Duration period =
      periodic ? settings.commitlog_sync_period : settings.commitlog_sync_group_window;
  sync_timer_ = context_.host.schedule_task(period - context_.host.get_time() % period, [this] {
    sync_timer_ = 0;
    sync_segments();
  });
}

void CommitLog::sync_segments() {
  sync_requested_count_ = added_count_;
  if (is_syncing_ || synced_count_ == added_count_) return;
  if (!flush_buffer()) return;
  is_syncing_ = true;
  in_flight_ = {added_count_, segment_, written_bytes_};
  StatusCallback done = [this](const Status& status) { end_sync(status); };
  if (unsynced_files_.empty()) {
    context_.disk.sync_file(file_, std::move(done));
    return;
  }

  if (written_bytes_ > 0) unsynced_files_.push_back(file_);
  done = make_countdown_callback(unsynced_files_.size(), std::move(done));
  for (const std::string& file : std::exchange(unsynced_files_, {}))
    context_.disk.sync_file(file, done);
}

void CommitLog::end_sync(const Status& status) {
  is_syncing_ = false;
  if (!status.is_ok()) {
    report_failure(status.get_message());
    return;
  }
  synced_count_ = in_flight_.entry_count;
  if (in_flight_.segment == segment_) synced_bytes_ = in_flight_.bytes;
  if (sync_requested_count_ > synced_count_) sync_segments();
  handlers_.synced();
}

std::uint64_t CommitLog::begin_segment() {
  flush_buffer();
  // The store deletes earlier segments once they are flushed, so they stay in `unsynced_files_`
  // only if they contain entries that still await a sync.
  if (synced_count_ == added_count_) {
    unsynced_files_.clear();
  } else if (written_bytes_ > 0 && !(is_syncing_ && in_flight_.entry_count == added_count_)) {
    unsynced_files_.push_back(file_);
  }
  file_ = segment_files.format_name(++segment_);
  written_bytes_ = synced_bytes_ = 0;
  return segment_;
}

bool CommitLog::flush_buffer() {
  if (has_failed_ || buffer_.empty()) return !has_failed_;
  try {
    context_.disk.append_to_file(file_, buffer_);
  } catch (const DiskError& error) {
    report_failure(error.what());
    return false;
  }
  written_bytes_ += buffer_.size();
  buffer_.clear();
  return true;
}

void CommitLog::report_failure(const std::string& reason) {
  if (has_failed_) return;
  has_failed_ = true;
  handlers_.failed("cannot write the commit log: " + reason);
}

}  // namespace faultline::server
