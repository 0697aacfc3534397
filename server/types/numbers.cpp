#include "server/types/numbers.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "cql/value_text.h"
#include "server/types/request_error.h"

namespace faultline::server {
namespace {

using cql::TypeId;

bool is_floating(TypeId type) { return type == TypeId::float32 || type == TypeId::float64; }

// Returns the size of `type` in bytes: 16 for arbitrary-precision types, 0 for non-numeric types.
std::size_t get_byte_width(TypeId type) {
  switch (type) {
    case TypeId::tinyint:
      return 1;
    case TypeId::smallint:
      return 2;
    case TypeId::int32:
    case TypeId::float32:
      return 4;
    case TypeId::bigint:
    case TypeId::counter:
    case TypeId::float64:
      return 8;
    case TypeId::varint:
    case TypeId::decimal:
      return 16;
    default:
      return 0;
  }
}

// Decodes a big-endian signed integer. If `bytes` is longer than 8 bytes, returns the low 64 bits.
std::int64_t read_integer(std::string_view bytes) {
  std::uint64_t number = (bytes[0] & 0x80) != 0 ? ~std::uint64_t{0} : 0;
  for (const char byte : bytes) number = number << 8 | static_cast<std::uint8_t>(byte);
  return static_cast<std::int64_t>(number);
}

std::string write_integer(TypeId type, std::uint64_t number) {
  return to_bytes(number).substr(8 - get_byte_width(type));
}

double read_floating(TypeId type, std::string_view bytes) {
  ByteReader in(bytes);
  return type == TypeId::float32 ? std::bit_cast<float>(in.read_fixed<std::uint32_t>())
                                 : std::bit_cast<double>(in.read_fixed<std::uint64_t>());
}

std::string write_floating(TypeId type, double number) {
  if (std::isnan(number)) number = std::numeric_limits<double>::quiet_NaN();
  return type == TypeId::float32
             ? to_bytes(std::bit_cast<std::uint32_t>(static_cast<float>(number)))
             : to_bytes(std::bit_cast<std::uint64_t>(number));
}

// Like Java, saturates to the int or long range. The caller then narrows an int to smaller types.
std::int64_t truncate_to_integer(double number, TypeId to) {
  const int bits = get_byte_width(to) == 8 ? 63 : 31;
  const auto max_value = static_cast<std::int64_t>((std::uint64_t{1} << bits) - 1);
  if (std::isnan(number)) return 0;
  if (std::abs(number) < std::ldexp(1, bits)) return static_cast<std::int64_t>(number);
  return number > 0 ? max_value : -max_value - 1;
}

template <class Number>
Number apply_operator(char op, Number left, Number right) {
  if (op == '+') return left + right;
  if (op == '-') return left - right;
  if (op == '*') return left * right;
  return left / right;
}

}  // namespace

bool is_number(TypeId type) { return get_byte_width(type) > 0; }

TypeId get_wider_number_type(TypeId left, TypeId right) {
  const std::size_t width = std::max(get_byte_width(left), get_byte_width(right));
  if (is_floating(left) || is_floating(right) || left == TypeId::decimal ||
      right == TypeId::decimal) {
    if (width == 4) return TypeId::float32;
    return width == 8 ? TypeId::float64 : TypeId::decimal;
  }
  const TypeId wider = get_byte_width(left) == width ? left : right;
  return wider == TypeId::counter ? TypeId::bigint : wider;
}

std::string convert_number(TypeId from, std::string_view value, TypeId to) {
  if (from == to) return std::string(value);
  const bool is_from_integer = !is_floating(from) && from != TypeId::decimal;
  if (get_byte_width(to) <= 8) {
    if (is_floating(from)) {
      const double number = read_floating(from, value);
      return is_floating(to) ? write_floating(to, number)
                             : write_integer(to, truncate_to_integer(number, to));
    }
    if (is_from_integer && !is_floating(to)) return write_integer(to, read_integer(value));
  }
  if (!is_from_integer && !is_floating(to) && to != TypeId::decimal) {
    throw_unsupported(fmt::format("casts from {} to {}", cql::get_name(from), cql::get_name(to)));
  }
  try {
    return cql::parse_scalar(to, cql::format_scalar(from, value));
  } catch (const cql::InvalidValueError& error) {
    throw_request_error(cql::ErrorCode::function_failure, "the cast failed: {}", error.what());
  }
}

std::string evaluate_arithmetic(char op, TypeId type, std::string_view left,
                                std::string_view right) {
  if (get_byte_width(type) > 8) throw_unsupported("arithmetic on varint and decimal");
  if (is_floating(type)) {
    const double a = read_floating(type, left);
    const double b = read_floating(type, right);
    return write_floating(type, op == '%' ? std::fmod(a, b) : apply_operator(op, a, b));
  }
  const __int128_t a = read_integer(left);
  const __int128_t b = read_integer(right);
  if (b == 0 && (op == '/' || op == '%'))
    throw_request_error(cql::ErrorCode::function_failure, "/ by zero");
  return write_integer(type,
                       static_cast<std::uint64_t>(op == '%' ? a % b : apply_operator(op, a, b)));
}

}  // namespace faultline::server
