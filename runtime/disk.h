#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.h"

namespace faultline {

// Thrown when a disk is full or returns an I/O error.
struct DiskError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

enum class DiskFault : std::uint8_t { none, full, failing, slow, flipped_bits };

// One node's flat directory of append-only files. Appended bytes survive a process crash, but
// survive a power loss only after they are synced. Renames and removals are durable immediately.
// Every method except `sync_file` throws DiskError on failure.
class Disk {
 public:
  virtual ~Disk() = default;

  // Creates `file` if it does not exist. After a failure, a prefix of `bytes` may have been
  // written.
  virtual void append_to_file(const std::string& file, std::string_view bytes) = 0;
  // Makes durable all bytes that were appended to `file` before this call.
  virtual void sync_file(const std::string& file, StatusCallback done) = 0;
  // Returns fewer than `count` bytes at the end of the file.
  virtual std::string read_range(const std::string& file, std::uint64_t offset,
                                 std::uint64_t count) = 0;
  virtual std::uint64_t get_file_size(const std::string& file) = 0;
  // Returns the file names in sorted order.
  virtual std::vector<std::string> list_files() = 0;
  // Replaces `to` atomically.
  virtual void rename_file(const std::string& from, const std::string& to) = 0;
  virtual void remove_file(const std::string& file) = 0;
};

}  // namespace faultline
