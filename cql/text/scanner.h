#pragma once

#include <charconv>
#include <cstdint>
#include <string_view>

#include "base/bytes.h"
#include "cql/value_text.h"

namespace faultline::cql {

// Scans a value's text from left to right. Throws InvalidValueError with what was expected.
class ValueScanner {
 public:
  explicit ValueScanner(std::string_view text) : remaining_(text) {}

  bool consume_prefix(std::string_view prefix) {
    if (!remaining_.starts_with(prefix)) return false;
    remaining_.remove_prefix(prefix.size());
    return true;
  }
  void expect_prefix(std::string_view prefix) {
    if (!consume_prefix(prefix)) throw InvalidValueError("expected '" + std::string(prefix) + "'");
  }
  void expect_end() const {
    if (!is_at_end()) throw InvalidValueError("unexpected '" + std::string(remaining_) + "'");
  }
  // Consumes an optional sign, and returns -1 or 1.
  int scan_sign() {
    if (consume_prefix("-")) return -1;
    consume_prefix("+");
    return 1;
  }
  // Consumes up to `max_length` digits, possibly none.
  std::string_view scan_digits(std::size_t max_length = std::string_view::npos) {
    const std::string_view digit_text =
        remaining_.substr(0, std::min(max_length, remaining_.find_first_not_of("0123456789")));
    remaining_.remove_prefix(digit_text.size());
    return digit_text;
  }
  // Consumes a number in [0, `limit`].
  std::int64_t scan_number(std::int64_t limit,
                           std::size_t max_digit_count = std::string_view::npos) {
    const std::string_view digit_text = scan_digits(max_digit_count);
    if (digit_text.empty()) throw InvalidValueError("expected a digit");
    std::int64_t number = 0;
    if (std::from_chars(digit_text.begin(), digit_text.end(), number).ec != std::errc() ||
        number > limit) {
      throw InvalidValueError(std::string(digit_text) + " is out of range");
    }
    return number;
  }

  bool is_at_digit() const {
    return !is_at_end() && remaining_.front() >= '0' && remaining_.front() <= '9';
  }
  bool is_at_end() const { return remaining_.empty(); }
  std::string_view get_remaining() const { return remaining_; }

 private:
  std::string_view remaining_;
};

// Decodes `bytes` as exactly one integer. Throws MalformedBytesError.
template <std::integral Int>
Int decode_integer(std::string_view bytes) {
  if (bytes.size() != sizeof(Int)) {
    throw MalformedBytesError("expected " + std::to_string(sizeof(Int)) + " bytes, not " +
                              std::to_string(bytes.size()));
  }
  return ByteReader(bytes).read_fixed<Int>();
}

}  // namespace faultline::cql
