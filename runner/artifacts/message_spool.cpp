#include "runner/artifacts/message_spool.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <limits>

#include <fmt/core.h>
#include <unistd.h>

#include "base/bytes.h"

namespace faultline {
namespace {

constexpr std::size_t block_bytes = 1 << 16;
constexpr std::size_t max_payload_bytes = 64;

// Stored by memcpy, which is several times faster than encoding; no other process reads it.
struct SpoolRecord {
  Time sent;
  std::uint32_t delay_us;
  std::uint32_t id;  // the low bits, which are enough to pair a reply with its request
  Key key;
  NodeId from;
  NodeId to;
  internode::Verb verb;
  std::uint8_t payload_size;
};

constexpr std::uint32_t absent = std::numeric_limits<std::uint32_t>::max();

// Both servers encode a partition key with a length prefix. Sets `record.key`, and returns the
// bytes after the key.
std::string_view find_key(std::string_view payload, SpoolRecord& record) {
  constexpr std::string_view prefix = "key-";
  const std::size_t offset = payload.find(prefix, 1);
  if (offset == std::string_view::npos) return {};
  const std::string_view text =
      payload.substr(offset, static_cast<std::uint8_t>(payload[offset - 1]));
  if (text.size() <= prefix.size()) return {};
  std::from_chars(text.begin() + prefix.size(), text.end(), record.key);
  return record.verb == internode::Verb::read
             ? ""
             : payload.substr(offset + text.size(), max_payload_bytes);
}

void visit_block(std::string_view block, const std::function<void(const SpooledMessage&)>& visit) {
  for (ByteReader reader(block); !reader.empty();) {
    SpoolRecord record;
    std::memcpy(&record, reader.read_raw(sizeof record).begin(), sizeof record);
    SpooledMessage message{{.send_time = record.sent,
                            .from = record.from,
                            .to = record.to,
                            .verb = record.verb,
                            .id = record.id,
                            .payload = reader.read_raw(record.payload_size)}};
    if (record.delay_us != absent) message.arrival_time = message.send_time + 1us * record.delay_us;
    if (record.key != absent) message.key = record.key;

    visit(message);
  }
}

}  // namespace

void MessageSpool::subscribe_to(Target& target) {
  target.set_message_observer([this](const ObservedMessage& message) { add_message(message); });
}

void MessageSpool::add_message(const ObservedMessage& message) {
  if (get_message_kind(message.verb) == internode::MessageKind::gossip) return;
  SpoolRecord record{.sent = message.send_time,
                     .delay_us = absent,
                     .id = static_cast<std::uint32_t>(message.id),
                     .key = absent,
                     .from = message.from,
                     .to = message.to,
                     .verb = message.verb};
  if (message.arrival_time) {
    record.delay_us =
        std::min<std::int64_t>(to_micros(*message.arrival_time - message.send_time), absent - 1);
  }
  const std::string_view payload = find_key(message.payload, record);
  record.payload_size = payload.size();

  const std::scoped_lock lock(mutex_);
  block_.append(reinterpret_cast<const char*>(&record), sizeof record).append(payload);
  if (block_.size() >= block_bytes) spill_block();
}

void MessageSpool::spill_block() {
  if (file_ && !file_.is_open()) {
    const std::filesystem::path path = directory_ / fmt::format("messages.{}.tmp", gettid());
    file_.open(path, std::ios::in | std::ios::out | std::ios::trunc | std::ios::binary);
    unlink(path.c_str());
  }
  file_ << to_bytes<std::uint32_t>(block_.size()) << block_;
  ++spilled_block_count_;
  block_.clear();
}

bool MessageSpool::for_each_message(const std::function<void(const SpooledMessage&)>& visit) {
  const std::scoped_lock lock(mutex_);
  std::string bytes;
  const auto read_bytes = [&](std::size_t count) -> std::string_view {
    bytes.resize(count);
    file_.read(bytes.data(), static_cast<std::streamsize>(count));
    return bytes;
  };
  if (file_.is_open()) file_.seekg(0);
  for (std::uint64_t block_index = 0; file_ && block_index < spilled_block_count_; ++block_index) {
    const std::string_view block =
        read_bytes(ByteReader(read_bytes(4)).read_fixed<std::uint32_t>());
    if (file_) visit_block(block, visit);
  }
  if (file_.is_open()) file_.seekp(0, std::ios::end);
  visit_block(block_, visit);
  return file_.good() && (spilled_block_count_ > 0 || !block_.empty());
}

}  // namespace faultline
