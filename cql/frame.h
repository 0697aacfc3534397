#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace faultline::cql {

inline constexpr std::uint8_t protocol_version = 4;
inline constexpr std::size_t frame_header_bytes = 9;
inline constexpr std::size_t max_frame_body_bytes = std::size_t{256} << 20;  // the protocol's limit

enum class Opcode : std::uint8_t {
  error = 0x00,
  startup = 0x01,
  ready = 0x02,
  authenticate = 0x03,
  options = 0x05,
  supported = 0x06,
  query = 0x07,
  result = 0x08,
  prepare = 0x09,
  execute = 0x0A,
  register_events = 0x0B,
  event = 0x0C,
  batch = 0x0D,
  auth_response = 0x0F,
  auth_success = 0x10,
};

enum class ResultKind : std::uint8_t {
  void_result = 1,
  rows = 2,
  set_keyspace = 3,
  prepared = 4,
  schema_change = 5,
};

namespace frame_flag {
inline constexpr std::uint8_t compressed = 0x01;
inline constexpr std::uint8_t tracing = 0x02;
inline constexpr std::uint8_t custom_payload = 0x04;
inline constexpr std::uint8_t warnings = 0x08;
}  // namespace frame_flag

// Flags in the parameters of QUERY, EXECUTE and BATCH.
namespace query_flag {
inline constexpr std::uint8_t values = 0x01;
inline constexpr std::uint8_t skip_metadata = 0x02;
inline constexpr std::uint8_t page_size = 0x04;
inline constexpr std::uint8_t paging_state = 0x08;
inline constexpr std::uint8_t serial_level = 0x10;
inline constexpr std::uint8_t timestamp = 0x20;
inline constexpr std::uint8_t named_values = 0x40;
}  // namespace query_flag

// Flags in the metadata of rows and of prepared statements.
namespace rows_flag {
inline constexpr std::int32_t global_table_spec = 0x01;
inline constexpr std::int32_t more_pages = 0x02;
inline constexpr std::int32_t no_metadata = 0x04;
}  // namespace rows_flag

enum class FrameDirection : std::uint8_t { request = 0x00, response = 0x80 };

struct Frame {
  FrameDirection direction = FrameDirection::request;
  std::uint8_t version = protocol_version;
  std::uint8_t flags = 0;
  std::int16_t stream = 0;
  Opcode opcode = Opcode::error;
  std::string_view body;
};

// Appends a frame header to `out` and returns its offset. Append the body, then call `end_frame`.
std::size_t begin_frame(std::string& out, FrameDirection direction, std::int16_t stream,
                        Opcode opcode);
void end_frame(std::string& out, std::size_t begin);

// Splits a byte stream into frames, and copies only frames that span several reads. After each
// `feed_bytes`, call `read_next_frame` until it returns nullopt, while the bytes are still valid.
class FrameSplitter {
 public:
  explicit FrameSplitter(std::size_t max_body_bytes = max_frame_body_bytes)
      : max_body_bytes_(max_body_bytes) {}

  void feed_bytes(std::string_view bytes);
  // The body is valid until the next call. Frames of any protocol version are returned, so that a
  // server can reject them on their stream. Throws MalformedBytesError if a length exceeds
  // `max_body_bytes`; the connection must then be closed.
  std::optional<Frame> read_next_frame();

 private:
  std::size_t max_body_bytes_;
  std::string buffer_;
  std::string_view unread_;  // a suffix of `buffer_`, or of the input if that is empty
};

}  // namespace faultline::cql
