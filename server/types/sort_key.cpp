#include "server/types/sort_key.h"

#include <algorithm>

#include "cql/notation.h"
#include "cql/value_text.h"

namespace faultline::server {
namespace {

using cql::TypeId;

// Each sort key begins with one of these tags, listed in ascending order.
constexpr char end_of_parts_tag = 0x38;
constexpr char null_tag = 0x3E;
constexpr char empty_tag = 0x3F;
constexpr char value_tag = 0x40;

void invert_bytes(std::string& out, std::size_t from) {
  for (std::size_t i = from; i < out.size(); ++i) out[i] = static_cast<char>(~out[i]);
}

bool is_negative(std::string_view number) { return (number[0] & 0x80) != 0; }

void append_signed(std::string& out, std::string_view number) {
  out += static_cast<char>(number[0] ^ 0x80);
  out += number.substr(1);
}

void append_bytes(std::string& out, std::string_view bytes) {
  for (const char byte : bytes) {
    out += byte;
    if (byte == '\0') out += '\xFF';
  }
  out.append(2, '\0');
}

// Uses Java's ordering: -0.0 before 0.0, and every NaN last.
template <class Float, class Bits>
void append_float(std::string& out, std::string_view bytes) {
  constexpr Bits sign = Bits{1} << (sizeof(Bits) * 8 - 1);
  const auto bits = ByteReader(bytes).read_fixed<Bits>();
  const bool is_nan = __builtin_isnan(std::bit_cast<Float>(bits));
  const Bits ordered_bits = (bits & sign) != 0 ? ~bits : bits | sign;
  ByteWriter(out).write_fixed<Bits>(is_nan ? ~Bits{0} : ordered_bits);
}

void append_varint(std::string& out, std::string_view number) {
  const bool negative = is_negative(number);
  while (!number.empty() && number[0] == (negative ? '\xFF' : '\0')) number.remove_prefix(1);
  const auto length = static_cast<std::int32_t>(number.size());
  append_signed(out, to_bytes(negative ? ~length : length));
  out += number;
}

// Appends the sign, the decimal exponent, and the digits without trailing zeros.
void append_decimal(std::string& out, std::string_view bytes) {
  ByteReader in(bytes);
  const std::int64_t scale = in.read_fixed<std::int32_t>();
  std::string digits = cql::format_scalar(TypeId::varint, in.get_remaining());
  constexpr char negative_tag = 0;
  constexpr char zero_tag = 1;
  constexpr char positive_tag = 2;
  if (digits.empty() || digits == "0") {
    out.push_back(zero_tag);
    return;
  }
  const bool negative = digits[0] == '-';
  if (negative) digits.erase(0, 1);
  out.push_back(negative ? negative_tag : positive_tag);
  const std::size_t magnitude_offset = out.size();
  append_signed(out, to_bytes(static_cast<std::int64_t>(digits.size()) - scale));
  out.append(digits, 0, digits.find_last_not_of('0') + 1);
  out += '\0';
  if (negative) invert_bytes(out, magnitude_offset);
}

// Orders by UUID version, and version 1 by timestamp. The last 8 bytes of a timeuuid compare as
// signed.
void append_uuid(std::string& out, TypeId type, std::string_view uuid) {
  const int version = (uuid[6] >> 4) & 0x0F;
  out += static_cast<char>(version);
  if (version == 1) {
    out.append(uuid, 6, 2).append(uuid, 4, 2).append(uuid, 0, 4);
  } else {
    out.append(uuid, 0, 8);
  }
  const char sign_mask = type == TypeId::timeuuid ? '\x80' : '\0';
  for (const char byte : uuid.substr(8)) out += static_cast<char>(byte ^ sign_mask);
}

void append_parts(std::string& out, const cql::Type& type, std::string_view value) {
  std::vector<cql::ValueView> parts = cql::unpack_value(type.id, value);
  // Missing trailing fields are equivalent to null fields.
  while (!parts.empty() && !parts.back()) parts.pop_back();
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (parts[i]) {
      append_sort_key(out, type.parameters[i % type.parameters.size()], *parts[i]);
    } else {
      out += null_tag;
    }
  }
  out += end_of_parts_tag;
}

void append_value(std::string& out, const cql::Type& type, std::string_view value) {
  switch (type.id) {
    case TypeId::tinyint:
    case TypeId::smallint:
    case TypeId::int32:
    case TypeId::bigint:
    case TypeId::counter:
    case TypeId::timestamp:
      append_signed(out, value);
      break;
    case TypeId::boolean:
      out.push_back(value[0] == 0 ? 0 : 1);
      break;
    case TypeId::float32:
      append_float<float, std::uint32_t>(out, value);
      break;
    case TypeId::float64:
      append_float<double, std::uint64_t>(out, value);
      break;
    case TypeId::varint:
      append_varint(out, value);
      break;
    case TypeId::decimal:
      append_decimal(out, value);
      break;
    case TypeId::uuid:
    case TypeId::timeuuid:
      append_uuid(out, type.id, value);
      break;
    default:
      if (type.parameters.empty()) {
        append_bytes(out, value);
      } else {
        append_parts(out, type, value);
      }
  }
}

}  // namespace

void append_sort_key(std::string& out, const cql::Type& type, std::string_view value,
                     bool descending) {
  const std::size_t start = out.size();
  out += value.empty() ? empty_tag : value_tag;
  if (!value.empty()) append_value(out, type, value);
  if (descending) invert_bytes(out, start);
}

std::string make_sort_key(const cql::Type& type, std::string_view value) {
  std::string key;
  append_sort_key(key, type, value);
  return key;
}

std::strong_ordering compare_values(const cql::Type& type, std::string_view left,
                                    std::string_view right) {
  if (left == right) return std::strong_ordering::equal;
  return make_sort_key(type, left) <=> make_sort_key(type, right);
}

}  // namespace faultline::server
