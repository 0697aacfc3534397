#include "history/byte_pattern.h"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "base/errors.h"

namespace faultline::byte_pattern {
namespace {

// Returns the radix of the byte at `index`: 1 if the byte is constant.
unsigned get_radix(std::string_view pattern, std::size_t index) {
  const std::string_view pair = pattern.substr(2 * index, 2);
  if (pair == "nn") return 256;
  if (pair == "tt") return 10;
  return 1;
}

struct NumberField {
  std::size_t first = 0;
  std::size_t end = 0;
  std::uint64_t capacity = 1;
};

NumberField find_widest_field(std::string_view pattern) {
  NumberField widest;
  NumberField field;
  for (std::size_t index = 0; index < pattern.size() / 2; ++index) {
    const unsigned base = get_radix(pattern, index);
    if (base == 1) field = {.first = index + 1};
    field.end = index + 1;
    field.capacity = std::min<std::uint64_t>(field.capacity * base, 1ULL << 32);
    if (field.capacity >= widest.capacity) widest = field;
  }
  return widest;
}

}  // namespace

std::string encode_number(std::string_view pattern, std::uint32_t number) {
  std::string bytes(pattern.size() / 2, '\0');
  std::uint32_t remaining = number;
  for (std::size_t index = bytes.size(); index-- > 0;) {
    const unsigned base = get_radix(pattern, index);
    unsigned byte = remaining % base + (base == 10 ? '0' : 0);
    remaining = base == 1 ? number : remaining / base;
    const char* const pair = &pattern[2 * index];
    if (base == 1 && std::from_chars(pair, pair + 2, byte, 16).ptr != pair + 2)
      throw InputError(fmt::format("'{}' is not a valid byte pattern", pattern));
    bytes[index] = static_cast<char>(byte);
  }
  return bytes;
}

std::optional<std::uint32_t> decode_number(std::string_view pattern, std::string_view bytes) {
  if (bytes.size() != pattern.size() / 2) return std::nullopt;
  const NumberField field = find_widest_field(pattern);
  std::uint32_t number = 0;
  for (std::size_t index = field.first; index < field.end; ++index) {
    const unsigned base = get_radix(pattern, index);
    number = number * base + static_cast<std::uint8_t>(bytes[index]) - (base == 10 ? '0' : 0);
  }
  return encode_number(pattern, number) == bytes ? std::optional(number) : std::nullopt;
}

std::uint64_t get_capacity(std::string_view pattern) { return find_widest_field(pattern).capacity; }

std::string make_constant_pattern(std::string_view bytes) {
  std::string pattern;
  for (const char byte : bytes) pattern += fmt::format("{:02x}", static_cast<std::uint8_t>(byte));
  return pattern;
}

}  // namespace faultline::byte_pattern
