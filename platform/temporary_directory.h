#pragma once

#include <filesystem>

#include "platform/child_process.h"

namespace faultline {

// A new directory in `parent` with mode 0700. The destructor removes it; after SIGKILL, a cleanup
// process that waits for this process to exit does. Throws HarnessError.
class TemporaryDirectory {
 public:
  explicit TemporaryDirectory(
      const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  ~TemporaryDirectory();

  const std::filesystem::path& get_path() const { return path_; }

 private:
  std::filesystem::path path_;
  ChildProcess cleanup_process_;
};

// Like std::filesystem::create_directories, but throws HarnessError with a plain message.
void make_directory(const std::filesystem::path& path);

}  // namespace faultline
