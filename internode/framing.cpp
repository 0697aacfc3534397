#include "internode/framing.h"

#include <utility>

#include <arpa/inet.h>
#include <fmt/core.h>
#include <zlib.h>

#include "base/bytes.h"

namespace faultline::internode {
namespace {

constexpr std::uint32_t magic = 0xCA552DFA;
constexpr std::uint32_t version = 12;  // Cassandra 4.0's
constexpr std::uint32_t streaming_flag = 1 << 3;
constexpr std::uint32_t framing_flags = 1 << 2 | 1 << 4;
constexpr std::uint32_t checksummed_framing = 1 << 4;
constexpr std::uint32_t small_messages = 2;
constexpr std::uint8_t address_and_port_size = 6;

constexpr std::size_t header_size = 6;
constexpr std::size_t trailer_size = 4;
constexpr std::uint32_t self_contained = 1 << 17;
constexpr std::uint32_t max_payload_size = self_contained - 1;

std::uint32_t compute_checksum(std::string_view bytes) {
  constexpr Bytef salt[] = {0xFA, 0x2D, 0x55, 0xCA};
  static const uLong salted = crc32(0, salt, sizeof salt);
  return crc32(salted, reinterpret_cast<const Bytef*>(bytes.begin()), bytes.size());
}

// A CRC-24 of the header's three bytes.
std::uint32_t compute_header_checksum(std::uint32_t header) {
  std::uint32_t sum = 0x875060;
  for (int bit = 0; bit < 24; ++bit) {
    if (bit % 8 == 0) sum ^= (header >> bit & 0xFF) << 16;
    sum = sum << 1 ^ (sum >> 23) * 0x1974F0B;
  }
  return sum;
}

// Frames, unlike the rest of the protocol, are little-endian, which is the host byte order.
std::uint32_t read_little_endian(std::string_view bytes) {
  std::uint32_t number = 0;
  std::memcpy(&number, bytes.begin(), bytes.size());
  return number;
}

void write_little_endian(std::uint32_t number, std::size_t size, std::string& out) {
  out.append(reinterpret_cast<const char*>(&number), size);
}

// Decodes the envelope into `message`, and returns the total message size including the payload.
std::uint64_t read_envelope(std::string_view bytes, MessageView& message) {
  ByteReader reader(bytes);
  message.id = reader.read_vint();
  message.created_ms = reader.read_fixed<std::uint32_t>();
  message.expires_after_ms = reader.read_vint();
  message.verb = static_cast<Verb>(reader.read_vint());
  reader.read_vint();  // flags
  for (std::uint64_t parameters = reader.read_vint(); parameters > 0; --parameters) {
    reader.read_vint();
    reader.read_length_prefixed();
  }
  const std::uint64_t payload_size = reader.read_vint();
  if (payload_size > max_message_size)
    throw MalformedBytesError("message size exceeds the maximum of 256 MiB");
  const std::size_t envelope_size = bytes.size() - reader.get_remaining().size();
  message.payload = reader.get_remaining().substr(0, payload_size);
  message.encoded = bytes.substr(0, envelope_size + payload_size);
  return envelope_size + payload_size;
}

void dispatch_messages(std::string_view bytes, const MessageSplitter::MessageHandler& handler) {
  for (MessageView message; !bytes.empty(); bytes.remove_prefix(message.encoded.size())) {
    if (read_envelope(bytes, message) > bytes.size())
      throw MalformedBytesError("truncated message in a self-contained frame");
    handler(message);
  }
}

}  // namespace

std::string format_address(Address address) {
  return fmt::format("{}.{}.{}.{}", address >> 24, address >> 16 & 255, address >> 8 & 255,
                     address & 255);
}

Address parse_address(const std::string& text) {
  in_addr address{};
  if (inet_pton(AF_INET, text.c_str(), &address) != 1) {
    throw InputError(fmt::format("'{}' is not an IPv4 address", text));
  }
  return to_big_endian(address.s_addr);
}

std::string encode_handshake(Address from) {
  std::string bytes;
  ByteWriter writer(bytes);
  writer.write_fixed(magic);
  writer.write_fixed(version << 24 | version << 16 | version << 8 | checksummed_framing |
                     small_messages);
  writer.write_fixed(address_and_port_size);
  writer.write_fixed(from);
  writer.write_fixed(storage_port);
  writer.write_fixed(compute_checksum(bytes));
  return bytes;
}

std::optional<Handshake> read_handshake(std::string_view bytes) {
  constexpr std::size_t checked_size = 9 + address_and_port_size;
  Handshake handshake{.size = checked_size + trailer_size};
  if (bytes.size() < handshake.size) return std::nullopt;
  ByteReader reader(bytes);
  if (reader.read_fixed<std::uint32_t>() != magic)
    throw MalformedBytesError("invalid magic number in the internode handshake");
  const auto flags = reader.read_fixed<std::uint32_t>();
  handshake.is_streaming = (flags & streaming_flag) != 0;
  if (!handshake.is_streaming && (flags & framing_flags) != checksummed_framing) {
    throw MalformedBytesError(
        "the peer uses compressed or encrypted framing, which is unsupported");
  }
  if (reader.read_fixed<std::uint8_t>() != address_and_port_size) {
    throw MalformedBytesError("the handshake's sender address is not IPv4");
  }
  handshake.from = reader.read_fixed<Address>();
  reader.read_fixed<std::uint16_t>();
  if (reader.read_fixed<std::uint32_t>() != compute_checksum(bytes.substr(0, checked_size))) {
    throw MalformedBytesError("handshake checksum mismatch");
  }
  return handshake;
}

std::string encode_handshake_response() {
  const std::string versions = to_bytes(version) + to_bytes(version);
  return versions + to_bytes(compute_checksum(versions));
}

void encode_message(const Message& message, std::string& out) {
  ByteWriter writer(out);
  writer.write_vint(message.id);
  writer.write_fixed(message.created_ms);
  writer.write_vint(message.expires_after_ms);
  writer.write_vint(static_cast<std::uint64_t>(message.verb));
  writer.write_vint(0);  // flags
  writer.write_vint(0);  // parameters
  writer.write_length_prefixed(message.payload);
}

void write_frames(std::string_view encoded, std::string& out) {
  const std::uint32_t flag = encoded.size() <= max_payload_size ? self_contained : 0;
  while (!encoded.empty()) {
    const std::string_view payload = encoded.substr(0, max_payload_size);
    const std::uint32_t header = flag | payload.size();
    write_little_endian(header, 3, out);
    write_little_endian(compute_header_checksum(header), 3, out);
    out.append(payload);
    write_little_endian(compute_checksum(payload), trailer_size, out);
    encoded.remove_prefix(payload.size());
  }
}

void MessageSplitter::feed_bytes(std::string_view bytes, const MessageHandler& handler) {
  if (partial_frame_.empty()) {
    partial_frame_ = consume_frames(bytes, handler);
  } else {
    partial_frame_.append(bytes);
    partial_frame_.erase(0, partial_frame_.size() - consume_frames(partial_frame_, handler).size());
  }
}

std::string_view MessageSplitter::consume_frames(std::string_view bytes,
                                                 const MessageHandler& handler) {
  while (bytes.size() >= header_size) {
    ByteReader reader(bytes);
    const std::uint32_t header = read_little_endian(reader.read_raw(3));
    if (read_little_endian(reader.read_raw(3)) != compute_header_checksum(header)) {
      throw MalformedBytesError("frame header checksum mismatch");
    }
    const std::size_t size = header & max_payload_size;
    if (reader.get_remaining().size() < size + trailer_size) break;
    const std::string_view payload = reader.read_raw(size);
    if (read_little_endian(reader.read_raw(trailer_size)) != compute_checksum(payload)) {
      throw MalformedBytesError("frame payload checksum mismatch");
    }
    bytes = reader.get_remaining();

    if ((header & self_contained) != 0) {
      dispatch_messages(payload, handler);
      continue;
    }
    partial_message_.append(payload);
    MessageView message;
    if (read_envelope(partial_message_, message) <= partial_message_.size()) {
      dispatch_messages(std::exchange(partial_message_, {}), handler);
    }
  }
  return bytes;
}

}  // namespace faultline::internode
