#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "history/operation.h"

// A pattern maps the numbers in a history to values of a user's column, and back. It has two
// characters per byte: hex digits for a constant byte, `nn` in a field that holds the number's low
// bytes, or `tt` in a field that holds its low decimal digits as text. `00nnnn` encodes 258 as 00
// 01 02.
namespace faultline::byte_pattern {

// Throws InputError if `pattern` is malformed.
std::string encode_number(std::string_view pattern, std::uint32_t number);
// Returns nullopt if no number encodes to `bytes`.
std::optional<std::uint32_t> decode_number(std::string_view pattern, std::string_view bytes);
// All numbers below the returned value have distinct encodings.
std::uint64_t get_capacity(std::string_view pattern);
// Returns the pattern that encodes every number as `bytes`.
std::string make_constant_pattern(std::string_view bytes);

}  // namespace faultline::byte_pattern

namespace faultline {

// Returns the partition key bytes of `key`. `key_pattern` is TestMetadata::key_pattern.
inline std::string make_partition_key(std::string_view key_pattern, Key key) {
  return key_pattern.empty() ? format_key(key) : byte_pattern::encode_number(key_pattern, key);
}

}  // namespace faultline
