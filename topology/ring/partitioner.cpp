#include "topology/ring/partitioner.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <absl/numeric/int128.h>
#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include "base/bytes.h"
#include "base/names.h"
#include "base/text.h"
#include "topology/md5.h"
#include "topology/token.h"

namespace faultline {
namespace {

struct NamedPartitioner {
  std::string_view name;
  std::string_view class_name;
  Partitioner partitioner;
};

constexpr std::array<NamedPartitioner, 4> partitioners{{
    {"murmur3", "Murmur3Partitioner", Partitioner::murmur3},
    {"random", "RandomPartitioner", Partitioner::random},
    {"byte-ordered", "ByteOrderedPartitioner", Partitioner::byte_ordered},
    {"order-preserving", "OrderPreservingPartitioner", Partitioner::order_preserving},
}};

constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63;
constexpr std::string_view digits = "0123456789";

bool has_only_characters(std::string_view text, std::string_view characters) {
  return text.find_first_not_of(characters) == std::string_view::npos;
}

// Cassandra 1 printed `Token(bytes[00ff])`.
std::string_view extract_hex_digits(std::string_view text) {
  constexpr std::string_view prefix = "Token(bytes[";
  if (!text.starts_with(prefix) || !text.ends_with("])")) return text;
  return text.substr(prefix.size(), text.size() - prefix.size() - 2);
}

bool is_hex(std::string_view text) {
  return text.size() % 2 == 0 && has_only_characters(text, "0123456789abcdefABCDEF");
}

RingToken encode_uint128_token(absl::uint128 number) {
  return to_bytes(absl::Uint128High64(number)) + to_bytes(absl::Uint128Low64(number));
}

absl::uint128 decode_uint128_token(std::string_view bytes) {
  ByteReader reader(bytes);
  const auto high = reader.read_fixed<std::uint64_t>();
  return absl::MakeUint128(high, reader.read_fixed<std::uint64_t>());
}

// The absolute value of the MD5 digest, read as a signed number.
RingToken compute_md5_token(std::string_view key) {
  const auto digest = compute_md5_digest(key);
  const absl::uint128 number = decode_uint128_token({digest.data(), digest.size()});
  return encode_uint128_token((number >> 127) == 0 ? number : -number);
}

}  // namespace

std::string_view get_name(Partitioner partitioner) {
  return partitioners.at(static_cast<std::size_t>(partitioner)).name;
}

Partitioner parse_partitioner(std::string_view name) {
  for (const NamedPartitioner& candidate : partitioners) {
    if (is_same_name(name.substr(name.rfind('.') + 1), candidate.class_name))
      return candidate.partitioner;
  }
  return find_by_name(partitioners, "partitioner", name).partitioner;
}

bool is_hash_partitioner(Partitioner partitioner) {
  return partitioner == Partitioner::murmur3 || partitioner == Partitioner::random;
}

// One long number is enough to infer a hash partitioner. A corrupted token then causes a parse
// error, instead of turning the ring into one of text tokens.
Partitioner infer_partitioner(std::span<const std::string_view> tokens) {
  const auto has_matching_token = [&](auto predicate) {
    return std::ranges::any_of(tokens, predicate);
  };
  const auto has_only_matching_tokens = [&](auto predicate) {
    return std::ranges::all_of(tokens, predicate);
  };
  const auto is_number = [](std::string_view text) {
    return has_only_characters(text, "-+.,E0123456789") && !(text.size() > 1 && text[0] == '0');
  };
  const auto is_negative = [&](std::string_view text) {
    return text.starts_with('-') && is_number(text);
  };
  const auto is_long = [&](std::string_view text) { return text.size() >= 15 && is_number(text); };
  const auto exceeds_int64 = [](std::string_view text) {
    constexpr std::string_view max_int64 = "9223372036854775807";
    return has_only_characters(text, digits) &&
           std::pair(text.size(), text) > std::pair(max_int64.size(), max_int64);
  };
  if (has_matching_token(is_negative)) return Partitioner::murmur3;
  if (!has_only_matching_tokens(is_number) && has_only_matching_tokens([](std::string_view text) {
        return is_hex(extract_hex_digits(text));
      })) {
    return Partitioner::byte_ordered;
  }
  if (!has_only_matching_tokens(is_number) && !has_matching_token(is_long))
    return Partitioner::order_preserving;
  return has_matching_token(exceeds_int64) ? Partitioner::random : Partitioner::murmur3;
}

RingToken parse_token(Partitioner partitioner, std::string_view text) {
  switch (partitioner) {
    case Partitioner::murmur3:
      if (Token token = 0; absl::SimpleAtoi({text.data(), text.size()}, &token))
        return to_ring_token(token);
      break;
    case Partitioner::random:
      if (absl::uint128 number; absl::SimpleAtoi({text.data(), text.size()}, &number) &&
                                number <= absl::uint128(1) << 127) {
        return encode_uint128_token(number);
      }
      break;
    case Partitioner::byte_ordered:
      if (is_hex(extract_hex_digits(text)))
        return absl::HexStringToBytes(std::string(extract_hex_digits(text)));
      break;
    case Partitioner::order_preserving:
      return RingToken(text);
  }
  throw InputError(
      fmt::format("'{}' is not a token of the {} partitioner", text, get_name(partitioner)));
}

std::string format_token(Partitioner partitioner, const RingToken& token) {
  switch (partitioner) {
    case Partitioner::murmur3:
      return std::to_string(
          static_cast<Token>(ByteReader(token).read_fixed<std::uint64_t>() ^ sign_bit));
    case Partitioner::random:
      if (token.empty()) return "-1";
      return fmt::format("{}", static_cast<__uint128_t>(decode_uint128_token(token)));
    case Partitioner::byte_ordered:
      return absl::BytesToHexString(token);
    default:
      return token;
  }
}

RingToken compute_key_token(Partitioner partitioner, std::string_view key) {
  if (partitioner == Partitioner::murmur3) return to_ring_token(compute_murmur3_token(key));
  return partitioner == Partitioner::random && !key.empty() ? compute_md5_token(key)
                                                            : RingToken(key);
}

RingToken to_ring_token(Token murmur3) {
  return to_bytes(static_cast<std::uint64_t>(murmur3) ^ sign_bit);
}

double get_token_position(Partitioner partitioner, const RingToken& token) {
  std::array<char, 8> first{};
  token.copy(first.data(), first.size());
  const auto number = ByteReader({first.data(), first.size()}).read_fixed<std::uint64_t>();
  return static_cast<double>(number) * (partitioner == Partitioner::random ? 0x1p-63 : 0x1p-64);
}

RingToken get_token_at_position(Partitioner partitioner, double position) {
  position = std::clamp(position, 0x1p-60, std::nextafter(1.0, 0.0));
  if (partitioner == Partitioner::random)
    return encode_uint128_token(absl::uint128(position * 0x1p127));
  return to_bytes(static_cast<std::uint64_t>(position * 0x1p64));
}

}  // namespace faultline
