#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "internode/message.h"

// Cassandra's internode wire format since 4.0: a handshake and its response, then checksummed
// frames that carry messages in one direction. All decoders here throw MalformedBytesError.
namespace faultline::internode {

constexpr std::uint16_t storage_port = 7000;
constexpr std::size_t max_message_size = 256 << 20;

// Returns dotted-decimal notation, such as `127.0.0.1`.
std::string format_address(Address address);
// Throws InputError.
Address parse_address(const std::string& text);

// The first bytes that the initiator of a connection sends.
struct Handshake {
  Address from = 0;
  bool is_streaming = false;  // file streaming follows instead of frames
  std::size_t size = 0;       // in bytes
};

std::string encode_handshake(Address from);
// Returns nullopt if `bytes` do not yet hold a complete handshake.
std::optional<Handshake> read_handshake(std::string_view bytes);
// The only bytes that the accepting side sends on a messaging connection.
std::string encode_handshake_response();

// A message that points into the bytes it was read from.
struct MessageView {
  std::uint64_t id = 0;
  Verb verb{};
  std::uint32_t created_ms = 0;
  std::uint32_t expires_after_ms = 0;
  std::string_view payload;
  std::string_view encoded;  // the entire message, with its flags and parameters
};

void encode_message(const Message& message, std::string& out);
// Appends the frames that carry one encoded message.
void write_frames(std::string_view encoded, std::string& out);

// Extracts the messages from the bytes that follow a handshake, which may arrive in chunks of any
// size.
class MessageSplitter {
 public:
  using MessageHandler = std::function<void(const MessageView&)>;

  // Each view is valid only during its call of `handler`.
  void feed_bytes(std::string_view bytes, const MessageHandler& handler);

 private:
  // Returns the bytes that remain after the last complete frame.
  std::string_view consume_frames(std::string_view bytes, const MessageHandler& handler);

  std::string partial_frame_;
  std::string partial_message_;
};

}  // namespace faultline::internode
