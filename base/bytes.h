#pragma once

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

namespace faultline {

// Thrown when bytes from a socket or a disk do not conform to their format.
struct MalformedBytesError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Converts between host byte order and big-endian, in either direction.
template <std::integral Int>
constexpr Int to_big_endian(Int number) {
  static_assert(std::endian::native == std::endian::little);
  if constexpr (sizeof(Int) == 8) return static_cast<Int>(__builtin_bswap64(number));
  if constexpr (sizeof(Int) == 4) return static_cast<Int>(__builtin_bswap32(number));
  if constexpr (sizeof(Int) == 2) return static_cast<Int>(__builtin_bswap16(number));
  return number;
}

// Appends Cassandra's encodings to a string.
class ByteWriter {
 public:
  explicit ByteWriter(std::string& out) : out_(out) {}

  template <std::integral Int>
  void write_fixed(Int number) {
    number = to_big_endian(number);
    out_.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  // Writes an unsigned vint: the leading one bits of the first byte count the bytes that follow.
  void write_vint(std::uint64_t number) {
    const int extra_byte_count =
        std::min(8, (static_cast<int>(std::bit_width(number | 1)) - 1) / 7);
    const std::uint64_t high = extra_byte_count == 8 ? 0 : number >> (8 * extra_byte_count);
    out_.push_back(static_cast<char>((0xFF00U >> extra_byte_count) | high));
    if (extra_byte_count == 0) return;
    number = to_big_endian(number);
    out_.append(reinterpret_cast<const char*>(&number) + (8 - extra_byte_count), extra_byte_count);
  }
  void write_raw(std::string_view bytes) { out_.append(bytes); }
  // Writes the size of `bytes` as a vint, then `bytes`.
  void write_length_prefixed(std::string_view bytes) {
    write_vint(bytes.size());
    write_raw(bytes);
  }

 private:
  std::string& out_;
};

// Reads what `ByteWriter` writes. Throws `MalformedBytesError` instead of reading past the end.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : remaining_(bytes) {}

  template <std::integral Int>
  Int read_fixed() {
    Int number;
    std::memcpy(&number, read_raw(sizeof number).begin(), sizeof number);
    return to_big_endian(number);
  }
  std::uint64_t read_vint() {
    const auto first = read_fixed<std::uint8_t>();
    const int extra_byte_count = std::countl_one(first);
    std::uint64_t number = first & (0xFFU >> extra_byte_count);
    for (const char byte : read_raw(extra_byte_count))
      number = number << 8 | static_cast<std::uint8_t>(byte);
    return number;
  }
  std::string_view read_raw(std::size_t count) {
    if (count > remaining_.size()) throw MalformedBytesError("the data ends too early");
    const std::string_view bytes(remaining_.data(), count);
    remaining_.remove_prefix(count);
    return bytes;
  }
  std::string_view read_length_prefixed() { return read_raw(read_vint()); }

  std::string_view get_remaining() const { return remaining_; }
  bool empty() const { return remaining_.empty(); }

 private:
  std::string_view remaining_;
};

// Encodes `number` as a big-endian CQL integer (`int`, `bigint` and so on).
template <std::integral Int>
std::string to_bytes(Int number) {
  std::string bytes;
  ByteWriter(bytes).write_fixed(number);
  return bytes;
}

}  // namespace faultline
