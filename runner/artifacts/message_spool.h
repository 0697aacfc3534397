#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "cluster/target.h"
#include "history/operation.h"

namespace faultline {

// A message as the spool keeps it. Its `payload` is only the few bytes after the key, which hold a
// write's timestamp and value in the encodings of both servers.
struct SpooledMessage : ObservedMessage {
  std::optional<Key> key;  // the first workload key in it
};

// Buffers a short record of every non-gossip message until the check determines which are relevant.
// Uses constant memory and an unlinked file, so nothing remains however the process exits.
// Thread-safe.
class MessageSpool {
 public:
  // The file is created in `directory`.
  explicit MessageSpool(std::filesystem::path directory) : directory_(std::move(directory)) {}

  // Call before the target boots. The spool must outlive the target.
  void subscribe_to(Target& target);
  // Does not throw: the history writer reports a full disk.
  void add_message(const ObservedMessage& message);
  // Calls `visit` for each message in insertion order; a message is valid only during the call.
  // Returns false if any were lost or there are none, as when the target cannot observe messages.
  bool for_each_message(const std::function<void(const SpooledMessage&)>& visit);

 private:
  void spill_block();

  std::filesystem::path directory_;
  std::mutex mutex_;
  std::string block_;  // complete records, not yet in the file
  std::fstream file_;  // length-prefixed blocks
  std::uint64_t spilled_block_count_ = 0;
};

}  // namespace faultline
