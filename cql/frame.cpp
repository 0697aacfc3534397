#include "cql/frame.h"

#include <array>

#include "base/bytes.h"

namespace faultline::cql {
namespace {

constexpr std::uint8_t version_bits = 0x7F;
// In earlier protocol versions, a stream ID is one byte.
constexpr std::uint8_t first_version_with_wide_streams = 3;

}  // namespace

std::size_t begin_frame(std::string& out, FrameDirection direction, std::int16_t stream,
                        Opcode opcode) {
  const std::array<char, frame_header_bytes> header = {
      static_cast<char>(static_cast<std::uint8_t>(direction) | protocol_version), 0,
      static_cast<char>(stream >> 8), static_cast<char>(stream), static_cast<char>(opcode)};
  out.append(header.data(), header.size());
  return out.size() - header.size();
}

void end_frame(std::string& out, std::size_t begin) {
  const std::size_t body = begin + frame_header_bytes;
  const auto length = to_big_endian(static_cast<std::uint32_t>(out.size() - body));
  std::memcpy(&out[body - sizeof length], &length, sizeof length);
}

void FrameSplitter::feed_bytes(std::string_view bytes) {
  unread_ = buffer_.empty() ? bytes : std::string_view(buffer_.append(bytes));
}

std::optional<Frame> FrameSplitter::read_next_frame() {
  const bool has_one_byte_stream_id =
      !unread_.empty() && (unread_.front() & version_bits) < first_version_with_wide_streams;
  if (unread_.size() >= frame_header_bytes - (has_one_byte_stream_id ? 1 : 0)) {
    ByteReader reader(unread_);
    Frame frame;
    const auto first = reader.read_fixed<std::uint8_t>();
    frame.direction = static_cast<FrameDirection>(first & ~version_bits);
    frame.version = first & version_bits;
    frame.flags = reader.read_fixed<std::uint8_t>();
    frame.stream = has_one_byte_stream_id ? std::int16_t{reader.read_fixed<std::int8_t>()}
                                          : reader.read_fixed<std::int16_t>();
    frame.opcode = static_cast<Opcode>(reader.read_fixed<std::uint8_t>());
    const auto length = reader.read_fixed<std::uint32_t>();
    if (length > max_body_bytes_) {
      throw MalformedBytesError("a frame of " + std::to_string(length) +
                                " bytes is over the limit of " + std::to_string(max_body_bytes_));
    }
    if (reader.get_remaining().size() >= length) {
      frame.body = reader.read_raw(length);
      unread_ = reader.get_remaining();
      return frame;
    }
  }
  if (buffer_.empty()) {
    buffer_.assign(unread_);
  } else {
    buffer_.erase(0, buffer_.size() - unread_.size());
  }
  unread_ = buffer_;
  return std::nullopt;
}

}  // namespace faultline::cql
