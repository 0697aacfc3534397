#include "cql/text/big_numbers.h"

#include <limits>

#include <boost/multiprecision/cpp_int.hpp>

#include "cql/text/scanner.h"

namespace faultline::cql {
namespace {

using BigInt = boost::multiprecision::number<boost::multiprecision::cpp_int_backend<>,
                                             boost::multiprecision::et_off>;

// Converting between bases takes quadratic time.
constexpr std::size_t max_digits = 100'000;
constexpr std::size_t max_bytes = max_digits / 2;

bool is_negative(std::string_view varint) { return (varint.front() & 0x80) != 0; }

// Returns the shortest two's complement encoding.
std::string encode_varint(int sign, std::string_view digits) {
  if (digits.empty()) throw InvalidValueError("expected a digit");
  if (digits.size() > max_digits) throw InvalidValueError("more than 100,000 digits");
  // A leading zero would mean octal.
  digits.remove_prefix(std::min(digits.find_first_not_of('0'), digits.size() - 1));
  BigInt number{std::string(digits)};
  const bool negative = sign < 0 && number != 0;
  if (negative) --number;
  std::string bytes;
  export_bits(number, std::back_inserter(bytes), 8);
  if (is_negative(bytes)) bytes.insert(0, 1, '\0');
  if (negative) std::ranges::for_each(bytes, [](char& byte) { byte = static_cast<char>(~byte); });
  return bytes;
}

struct SignedDigits {
  int sign;  // 0 for zero
  std::string digits;
};

SignedDigits decode_varint(std::string_view varint) {
  if (varint.empty()) throw MalformedBytesError("empty varint");
  if (varint.size() > max_bytes) throw MalformedBytesError("varint longer than 50,000 bytes");
  const bool negative = is_negative(varint);
  std::vector<std::uint8_t> bytes(varint.begin(), varint.end());
  if (negative) std::ranges::for_each(bytes, [](std::uint8_t& byte) { byte = ~byte; });
  BigInt number;
  import_bits(number, bytes.begin(), bytes.end(), 8);
  if (negative) ++number;
  return {negative ? -1 : number.sign(), number.str()};
}

// Represents `digits` * 10^-`scale`.
struct Decimal : SignedDigits {
  std::int64_t scale;

  // As in scientific notation.
  std::int64_t get_exponent() const { return std::ssize(digits) - 1 - scale; }
  std::string_view get_significant_digits() const {
    return std::string_view(digits).substr(0, digits.find_last_not_of('0') + 1);
  }
};

Decimal decode_decimal(std::string_view bytes) {
  ByteReader reader(bytes);
  const auto scale = reader.read_fixed<std::int32_t>();
  return {decode_varint(reader.get_remaining()), scale};
}

}  // namespace

std::string parse_varint(std::string_view text) {
  ValueScanner scanner(text);
  const int sign = scanner.scan_sign();
  const std::string_view digits = scanner.scan_digits();
  scanner.expect_end();
  return encode_varint(sign, digits);
}

std::string format_varint(std::string_view bytes) {
  const SignedDigits number = decode_varint(bytes);
  return (number.sign < 0 ? "-" : "") + number.digits;
}

std::string parse_decimal(std::string_view text) {
  constexpr std::int64_t max_scale = std::numeric_limits<std::int32_t>::max();
  ValueScanner scanner(text);
  const int sign = scanner.scan_sign();
  std::string digits(scanner.scan_digits());
  const std::string_view fraction = scanner.consume_prefix(".") ? scanner.scan_digits() : "";
  std::int64_t scale = std::ssize(fraction);
  if (scanner.consume_prefix("e") || scanner.consume_prefix("E")) {
    const int exponent_sign = scanner.scan_sign();
    scale -= exponent_sign * scanner.scan_number(max_scale);
  }
  scanner.expect_end();
  if (scale > max_scale) throw InvalidValueError("exponent out of range");
  return to_bytes(static_cast<std::int32_t>(scale)) + encode_varint(sign, digits.append(fraction));
}

// In the notation of Java's BigDecimal, which keeps the scale.
std::string format_decimal(std::string_view bytes) {
  const Decimal number = decode_decimal(bytes);
  const std::int64_t exponent = number.get_exponent();
  std::string text = number.digits;
  if (number.scale < 0 || exponent < -6) {
    if (text.size() > 1) text.insert(1, ".");
    text += (exponent < 0 ? "E" : "E+") + std::to_string(exponent);
  } else if (number.scale > 0) {
    if (exponent < 0) text.insert(0, -exponent, '0');
    text.insert(text.size() - number.scale, ".");
  }
  return (number.sign < 0 ? "-" : "") + text;
}

std::weak_ordering compare_decimals(std::string_view left, std::string_view right) {
  const Decimal first = decode_decimal(left);
  const Decimal second = decode_decimal(right);
  if (first.sign != second.sign || first.sign == 0) return first.sign <=> second.sign;
  const std::weak_ordering magnitude_order =
      std::pair(first.get_exponent(), first.get_significant_digits()) <=>
      std::pair(second.get_exponent(), second.get_significant_digits());
  return first.sign > 0 ? magnitude_order : 0 <=> magnitude_order;
}

}  // namespace faultline::cql
