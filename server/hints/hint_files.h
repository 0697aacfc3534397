#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "internode/message.h"
#include "runtime/disk.h"

namespace faultline::server {

// A write that one node stores for another. The timestamps are from the creating node's clock.
struct Hint {
  std::string_view write;
  Timestamp created_at = 0;
  Timestamp expires_at = 0;
};

void encode_hint(const Hint& hint, ByteWriter& out);
Hint decode_hint(ByteReader& in);

// The hints for one target node. They go to a memory buffer that a crash loses, then to an open
// file, then to closed files that are ready to send.
class HintFiles {
 public:
  // Returns the nodes for which `disk` has hint files.
  static std::vector<internode::Address> list_targets(Disk& disk);

  // Files from a previous incarnation count as closed.
  HintFiles(Disk& disk, internode::Address target);

  void add_hint(const Hint& hint);
  // Writes the buffer out, without a sync. If the write fails, the hints stay in the buffer.
  Status flush_buffer(Timestamp now);
  // Closes the open file, if any, and returns its name so that the caller can sync it.
  std::optional<std::string> close_open_file();

  bool empty() const { return buffer_.empty() && files_.empty(); }
  bool has_closed_file() const { return files_.size() > (has_open_file_ ? 1 : 0); }
  std::uint64_t get_bytes_on_disk() const;
  // Returns the creation time of the oldest file.
  std::optional<Timestamp> get_oldest_timestamp() const;

  // Returns the next hints of the oldest closed file: at least one, and no more once their size
  // exceeds `bytes`. Skips corrupt records. The hints are valid until the next call. Throws
  // DiskError if the file cannot be read reliably, and keeps the file for a retry.
  std::vector<Hint> peek_hints(std::size_t bytes);
  // Skips the hints that `peek_hints` returned, and removes the file if it is fully consumed.
  void advance_cursor();
  void remove_all();

 private:
  struct HintFile {
    Timestamp created_at = 0;
    std::uint64_t size = 0;
  };

  std::string get_file_name(const HintFile& file) const;
  std::string read_verified(const HintFile& file) const;
  void remove_file(const HintFile& file);
  void remove_oldest();

  Disk& disk_;
  std::string prefix_;
  std::string buffer_;
  std::deque<HintFile> files_;
  bool has_open_file_ = false;   // whether the last file is open for appending
  std::string current_content_;  // of the first file
  std::size_t sent_bytes_ = 0;   // an offset into `current_content_`
  std::size_t peeked_bytes_ = 0;
};

}  // namespace faultline::server
