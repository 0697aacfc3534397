#include "cql/value_text.h"

#include <array>
#include <cmath>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <arpa/inet.h>
#include <boost/locale/utf.hpp>
#include <fmt/core.h>

#include "base/text.h"
#include "cql/text/big_numbers.h"
#include "cql/text/calendar.h"
#include "cql/text/period.h"
#include "cql/text/scanner.h"

namespace faultline::cql {
namespace {

constexpr std::size_t uuid_bytes = 16;
constexpr std::array<std::size_t, 4> uuid_dashes = {8, 13, 18, 23};
// Java treats an IPv6 address with this prefix as an IPv4 address.
constexpr std::string_view mapped_ipv4("\0\0\0\0\0\0\0\0\0\0\xFF\xFF", 12);

template <std::integral Int>
std::string parse_fixed_integer(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error == std::errc::result_out_of_range) throw InvalidValueError("value out of range");
  if (error != std::errc() || end != text.end()) throw InvalidValueError("expected an integer");
  return to_bytes(number);
}

template <class Real, class Bits>
std::string parse_real(std::string_view text) {
  const std::string copy(text);
  char* end = nullptr;
  // Unlike from_chars, these go to infinity or zero when out of range, as Java does.
  Real number =
      sizeof(Real) == 4 ? std::strtof(copy.c_str(), &end) : std::strtod(copy.c_str(), &end);
  if (copy.empty() || end != copy.c_str() + copy.size())
    throw InvalidValueError("expected a number");
  if (std::isnan(number)) number = std::numeric_limits<Real>::quiet_NaN();
  return to_bytes(std::bit_cast<Bits>(number));
}

template <class Real, class Bits>
std::string format_real(std::string_view bytes) {
  const auto number = std::bit_cast<Real>(decode_integer<Bits>(bytes));
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number < 0 ? "-Infinity" : "Infinity";
  const bool is_fixed_notation =
      number == 0 || (std::abs(number) >= Real(1e-3) && std::abs(number) < 1e7);
  std::array<char, 32> buffer{};
  const auto notation =
      is_fixed_notation ? std::chars_format::fixed : std::chars_format::scientific;
  const std::string text(buffer.begin(),
                         std::to_chars(buffer.begin(), buffer.end(), number, notation).ptr);
  std::string digits = text.substr(0, text.find('e'));
  const std::string exponent =
      is_fixed_notation ? "" : fmt::format("E{}", std::stoi(text.substr(digits.size() + 1)));
  if (digits.find('.') == std::string::npos) digits += ".0";
  return digits + exponent;
}

std::string decode_hex(std::string_view digits) {
  if (digits.size() % 2 != 0 || !std::ranges::all_of(digits, absl::ascii_isxdigit)) {
    throw InvalidValueError("expected pairs of hexadecimal digits");
  }
  return absl::HexStringToBytes({digits.data(), digits.size()});
}

std::string to_hex(std::string_view bytes) {
  return absl::BytesToHexString({bytes.data(), bytes.size()});
}

bool is_time_based(std::string_view uuid) { return (uuid[6] & 0xF0) == 0x10; }

std::string parse_uuid(TypeId type, std::string_view text) {
  const bool has_uuid_format =
      text.size() == 2 * uuid_bytes + uuid_dashes.size() &&
      std::ranges::all_of(uuid_dashes, [&](auto offset) { return text[offset] == '-'; });
  std::string digits(text);
  std::erase(digits, '-');
  if (!has_uuid_format || digits.size() != 2 * uuid_bytes)
    throw InvalidValueError("expected 8-4-4-4-12 digits");
  std::string bytes = decode_hex(digits);
  if (type == TypeId::timeuuid && !is_time_based(bytes))
    throw InvalidValueError("expected a version 1 UUID");
  return bytes;
}

std::string format_uuid(TypeId type, std::string_view bytes) {
  if (bytes.size() != uuid_bytes || (type == TypeId::timeuuid && !is_time_based(bytes))) {
    throw MalformedBytesError("not a " + std::string(get_name(type)));
  }
  std::string text = to_hex(bytes);
  for (const std::size_t offset : uuid_dashes) text.insert(offset, "-");
  return text;
}

std::string parse_inet(std::string_view text) {
  const bool is_ipv6 = text.find(':') != std::string_view::npos;
  std::string bytes(is_ipv6 ? 16 : 4, '\0');
  if (inet_pton(is_ipv6 ? AF_INET6 : AF_INET, std::string(text).c_str(), bytes.data()) != 1) {
    throw InvalidValueError("expected an IP address");
  }
  return bytes.starts_with(mapped_ipv4) ? bytes.substr(mapped_ipv4.size()) : bytes;
}

std::string format_inet(std::string_view bytes) {
  if (bytes.size() != 4 && bytes.size() != 16) throw MalformedBytesError("not an IP address");
  std::vector<std::string> groups;
  for (ByteReader reader(bytes); !reader.empty();) {
    groups.push_back(bytes.size() == 4 ? std::to_string(reader.read_fixed<std::uint8_t>())
                                       : fmt::format("{:x}", reader.read_fixed<std::uint16_t>()));
  }
  return join_text(groups, bytes.size() == 4 ? "." : ":");
}

bool is_encoded_as(TypeId type, std::string_view text) {
  namespace utf = boost::locale::utf;
  if (std::ranges::all_of(text, absl::ascii_isascii)) return true;
  if (type == TypeId::ascii) return false;
  for (const auto* next = text.begin(); next != text.end();) {
    if (!utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, text.end()))) return false;
  }
  return true;
}

std::string encode_scalar(TypeId type, std::string_view text) {
  switch (type) {
    case TypeId::ascii:
    case TypeId::text:
      if (!is_encoded_as(type, text))
        throw InvalidValueError("invalid characters for the type's encoding");
      return std::string(text);
    case TypeId::tinyint:
      return parse_fixed_integer<std::int8_t>(text);
    case TypeId::smallint:
      return parse_fixed_integer<std::int16_t>(text);
    case TypeId::int32:
      return parse_fixed_integer<std::int32_t>(text);
    case TypeId::bigint:
    case TypeId::counter:
      return parse_fixed_integer<std::int64_t>(text);
    case TypeId::varint:
      return parse_varint(text);
    case TypeId::decimal:
      return parse_decimal(text);
    case TypeId::float32:
      return parse_real<float, std::uint32_t>(text);
    case TypeId::float64:
      return parse_real<double, std::uint64_t>(text);
    case TypeId::boolean:
      if (to_lower(text) != "true" && to_lower(text) != "false")
        throw InvalidValueError("expected true or false");
      return to_bytes<std::uint8_t>(to_lower(text) == "true");
    case TypeId::uuid:
    case TypeId::timeuuid:
      return parse_uuid(type, text);
    case TypeId::inet:
      return parse_inet(text);
    case TypeId::timestamp:
      return parse_timestamp(text);
    case TypeId::date:
      return parse_date(text);
    case TypeId::time:
      return parse_time(text);
    case TypeId::duration:
      return parse_period(text);
    default:
      if (!text.starts_with("0x") && !text.starts_with("0X"))
        throw InvalidValueError("expected 0x");
      return decode_hex(text.substr(2));
  }
}

bool is_quoted(TypeId type) {
  return is_text(type) || type == TypeId::inet || type == TypeId::timestamp ||
         type == TypeId::date || type == TypeId::time;
}

}  // namespace

std::string parse_scalar(TypeId type, std::string_view text) {
  try {
    return encode_scalar(type, text);
  } catch (const InvalidValueError& error) {
    throw InvalidValueError(
        fmt::format("'{:.80}' is not a valid {}: {:.120}", text, get_name(type), error.what()));
  }
}

std::string format_scalar(TypeId type, std::string_view bytes) {
  if (bytes.empty() && type != TypeId::blob) return "";
  switch (type) {
    case TypeId::ascii:
    case TypeId::text:
      if (!is_encoded_as(type, bytes)) throw MalformedBytesError("invalid text encoding");
      return std::string(bytes);
    case TypeId::tinyint:
      return std::to_string(decode_integer<std::int8_t>(bytes));
    case TypeId::smallint:
      return std::to_string(decode_integer<std::int16_t>(bytes));
    case TypeId::int32:
      return std::to_string(decode_integer<std::int32_t>(bytes));
    case TypeId::bigint:
    case TypeId::counter:
      return std::to_string(decode_integer<std::int64_t>(bytes));
    case TypeId::varint:
      return format_varint(bytes);
    case TypeId::decimal:
      return format_decimal(bytes);
    case TypeId::float32:
      return format_real<float, std::uint32_t>(bytes);
    case TypeId::float64:
      return format_real<double, std::uint64_t>(bytes);
    case TypeId::boolean:
      return decode_integer<std::uint8_t>(bytes) != 0 ? "true" : "false";
    case TypeId::uuid:
    case TypeId::timeuuid:
      return format_uuid(type, bytes);
    case TypeId::inet:
      return format_inet(bytes);
    case TypeId::timestamp:
      return format_timestamp(bytes);
    case TypeId::date:
      return format_date(bytes);
    case TypeId::time:
      return format_time(bytes);
    case TypeId::duration:
      return format_period(bytes);
    default:
      return "0x" + to_hex(bytes);
  }
}

std::string format_literal(const Type& type, ValueView value) {
  if (!value) return "null";
  if (type.id < TypeId::list) {
    const std::string text = format_scalar(type.id, *value);
    const bool quoted = is_quoted(type.id) || text.empty();
    return quoted ? quote_string(text) : text;
  }
  std::vector<ValueView> parts = unpack_value(type.id, *value);
  if (!is_collection(type.id)) {
    if (parts.size() > type.parameters.size())
      throw MalformedBytesError("value has more fields than its type");
    parts.resize(type.parameters.size());
  }
  std::string text;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    if (index > 0) text += type.id == TypeId::map && index % 2 == 1 ? ": " : ", ";
    if (type.id == TypeId::udt) text += type.names[index] + ": ";
    text += format_literal(type.parameters[index % type.parameters.size()], parts[index]);
  }
  if (type.id == TypeId::list) return "[" + text + "]";
  return type.id == TypeId::tuple ? "(" + text + ")" : "{" + text + "}";
}

}  // namespace faultline::cql
