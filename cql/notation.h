#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "base/consistency_level.h"
#include "cql/error.h"
#include "cql/type.h"

namespace faultline::cql {

using ValueView = std::optional<std::string_view>;

// Appends the native protocol's notations. Write [short] and [int] with `write_fixed`.
class ProtocolWriter : public ByteWriter {
 public:
  using ByteWriter::ByteWriter;

  // [string] or [short bytes], truncated at a character boundary if it exceeds 65,535 bytes.
  void write_string(std::string_view text);
  // [long string], or [bytes] that are not null.
  void write_long_string(std::string_view text) {
    write_fixed(static_cast<std::int32_t>(text.size()));
    write_raw(text);
  }
  // [bytes].
  void write_value(ValueView bytes) {
    if (bytes) {
      write_long_string(*bytes);
    } else {
      write_fixed<std::int32_t>(-1);
    }
  }
  void write_level(ConsistencyLevel level) { write_fixed(static_cast<std::uint16_t>(level)); }
  void write_string_list(const std::vector<std::string>& list);
  // [option].
  void write_type(const Type& type);
  // The body of an ERROR.
  void write_error(const Error& error);
};

// Reads what `ProtocolWriter` writes. Throws MalformedBytesError.
class ProtocolReader : public ByteReader {
 public:
  using ByteReader::ByteReader;

  std::string_view read_string() { return read_raw(read_fixed<std::uint16_t>()); }
  std::string_view read_long_string() { return read_raw(read_fixed<std::uint32_t>()); }
  // Whether the next [value] is "not set", which `read_value` returns as null.
  bool is_at_unset_value() const { return get_remaining().starts_with("\xFF\xFF\xFF\xFE"); }
  ValueView read_value() {
    const auto length = read_fixed<std::int32_t>();
    return length < 0 ? ValueView() : read_raw(length);
  }
  // Reads an [int] count of items of at least `item_bytes` each, and checks it against the
  // remaining bytes, so it is safe to reserve that many.
  std::size_t read_count(std::size_t item_bytes);
  ConsistencyLevel read_level();
  std::vector<std::string> read_string_list();
  // Skips a custom payload.
  void skip_bytes_map();
  Type read_type() { return read_type(0); }
  Error read_error();

 private:
  Type read_type(int depth);
};

// Returns the elements or fields of a collection, tuple or user type, in order. For a map, keys and
// values alternate. Throws MalformedBytesError.
std::vector<ValueView> unpack_value(TypeId type, std::string_view bytes);
std::string pack_value(TypeId type, const std::vector<ValueView>& parts);

}  // namespace faultline::cql
