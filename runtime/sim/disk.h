#pragma once

#include <map>
#include <memory>
#include <string>

#include "runtime/disk.h"
#include "runtime/host.h"

namespace faultline::sim {

// An in-memory disk that outlives the processes that use it. The faults are:
//   full          an append writes a prefix of its bytes, then throws
//   failing       every append, read, rename, removal and sync fails
//   slow          a sync takes 50 ms to 3 s instead of about 0.5 ms
//   flipped_bits  one read in four has one bit flipped
class MemoryDisk final : public Disk {
 public:
  explicit MemoryDisk(Random random) : random_(random) {}

  // Attaches the disk to `host`, whose event loop runs the completion callbacks of syncs.
  void mount_on_host(Host& host);
  void set_fault(DiskFault fault) { fault_ = fault; }
  // For each file, discards all unsynced bytes, or keeps a prefix of them, optionally followed by
  // garbage.
  void simulate_power_loss();
  void remove_all_files() { files_.clear(); }
  // Whether the disk has ever lost or corrupted a byte.
  bool was_damaged() const { return was_damaged_; }

  void append_to_file(const std::string& name, std::string_view bytes) override;
  void sync_file(const std::string& name, StatusCallback done) override;
  std::string read_range(const std::string& name, std::uint64_t offset,
                         std::uint64_t count) override;
  std::uint64_t get_file_size(const std::string& name) override;
  std::vector<std::string> list_files() override;
  void rename_file(const std::string& from, const std::string& to) override;
  void remove_file(const std::string& name) override;

 private:
  struct MemoryFile {
    std::string bytes;
    std::size_t synced_size = 0;
  };

  const std::shared_ptr<MemoryFile>& get_existing_file(const std::string& name) const;
  void throw_if_failing(std::string_view verb, const std::string& name) const;
  Duration draw_sync_latency();

  Random random_;
  Host* host_ = nullptr;
  DiskFault fault_ = DiskFault::none;
  bool was_damaged_ = false;
  Time last_sync_end_time_ = 0s;
  std::map<std::string, std::shared_ptr<MemoryFile>> files_;  // shared with pending syncs
};

}  // namespace faultline::sim
