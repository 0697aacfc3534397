#pragma once

#include <atomic>
#include <filesystem>

#include "base/time.h"

namespace faultline {

// A clock offset in a memory-mapped file that several processes share. A change takes effect
// immediately, even in a process that is paused or still starting, and persists across restarts.
class ClockFile {
 public:
  // Creates `path` with a zero offset if it does not exist. Throws HarnessError.
  explicit ClockFile(const std::filesystem::path& path);
  ~ClockFile();
  ClockFile(const ClockFile&) = delete;
  ClockFile& operator=(const ClockFile&) = delete;

  Duration get_offset() const { return Duration(std::atomic_ref(*nanoseconds_).load()); }
  void set_offset(Duration offset) { std::atomic_ref(*nanoseconds_).store(offset.count()); }

 private:
  Duration::rep* nanoseconds_ = nullptr;
};

}  // namespace faultline
