#include "cql/text/calendar.h"

#include <limits>

#include <absl/time/civil_time.h>
#include <fmt/core.h>

#include "cql/text/scanner.h"

namespace faultline::cql {
namespace {

constexpr std::int64_t nanos_per_milli = 1'000'000;
constexpr std::int64_t nanos_per_second = 1'000'000'000;
constexpr std::int64_t millis_per_day = 86'400'000;
constexpr std::int64_t nanos_per_day = millis_per_day * nanos_per_milli;
constexpr std::int64_t epoch_day = std::int64_t{1} << 31;  // among a date's unsigned days
constexpr absl::CivilDay epoch(1970, 1, 1);

bool is_integer(std::string_view text) {
  ValueScanner scanner(text);
  scanner.consume_prefix("-");
  return !scanner.scan_digits().empty() && scanner.is_at_end();
}

// Returns days since 1970. If `is_lenient` (for timestamps), leading zeros are optional, and day
// 29, 30 or 31 is clamped to the end of a shorter month.
std::int64_t scan_day(ValueScanner& scanner, bool is_lenient) {
  const int sign = scanner.scan_sign();
  const std::size_t before = scanner.get_remaining().size();
  const std::int64_t year = sign * scanner.scan_number(999'999'999);
  const std::size_t after_year = scanner.get_remaining().size();
  scanner.expect_prefix("-");
  const std::int64_t month = scanner.scan_number(12);
  scanner.expect_prefix("-");
  const std::int64_t day = scanner.scan_number(31);
  const absl::CivilDay last = absl::CivilDay(absl::CivilMonth(year, month) + 1) - 1;
  if (month == 0 || day == 0 || (day > last.day() && !is_lenient))
    throw InvalidValueError("invalid month or day");
  const bool is_padded =
      before - after_year >= 4 && after_year - scanner.get_remaining().size() == 6;
  if (!is_padded && !is_lenient) throw InvalidValueError("expected YYYY-MM-DD");
  return std::min(absl::CivilDay(year, month, day), last) - epoch;
}

std::int64_t scan_nanos_of_day(ValueScanner& scanner, bool needs_seconds) {
  std::int64_t seconds = scanner.scan_number(23) * 3600;
  scanner.expect_prefix(":");
  seconds += scanner.scan_number(59) * 60;
  if (scanner.consume_prefix(":")) {
    seconds += scanner.scan_number(59);
  } else if (needs_seconds) {
    throw InvalidValueError("expected hh:mm:ss");
  }
  std::string fraction(scanner.consume_prefix(".") ? scanner.scan_digits(9) : "0");
  if (fraction.empty()) throw InvalidValueError("expected a digit");
  fraction.resize(9, '0');
  return seconds * nanos_per_second + std::stoll(fraction);
}

// Returns the zone's offset from UTC in milliseconds.
std::int64_t scan_zone_offset(ValueScanner& scanner) {
  if (scanner.is_at_end()) return 0;
  scanner.consume_prefix(" ");
  const bool has_zone_name =
      scanner.consume_prefix("Z") || scanner.consume_prefix("UTC") || scanner.consume_prefix("GMT");
  if (has_zone_name && scanner.is_at_end()) return 0;
  const bool is_positive = scanner.consume_prefix("+");
  if (!is_positive && !scanner.consume_prefix("-"))
    throw InvalidValueError("expected a zone such as Z, UTC or +0100");
  std::int64_t minutes = scanner.scan_number(18, 2) * 60;
  if (scanner.consume_prefix(":") || scanner.is_at_digit()) minutes += scanner.scan_number(59, 2);
  return (is_positive ? 1 : -1) * minutes * 60'000;
}

std::string format_day(std::int64_t days_since_1970) {
  const absl::CivilDay day = epoch + days_since_1970;
  const char* sign = "";
  if (day.year() < 0) sign = "-";
  if (day.year() > 9999) sign = "+";
  return fmt::format("{}{:04}-{:02}-{:02}", sign, std::abs(day.year()), day.month(), day.day());
}

std::string format_time_of_day(std::int64_t seconds) {
  return fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace

std::string parse_timestamp(std::string_view text) {
  if (is_integer(text)) return parse_scalar(TypeId::bigint, text);
  ValueScanner scanner(text);
  __int128_t millis = __int128_t{scan_day(scanner, true)} * millis_per_day;
  ValueScanner lookahead = scanner;
  if ((lookahead.consume_prefix("T") || lookahead.consume_prefix(" ")) && lookahead.is_at_digit()) {
    scanner = lookahead;
    millis += scan_nanos_of_day(scanner, false) / nanos_per_milli;
  }
  millis -= scan_zone_offset(scanner);
  scanner.expect_end();
  if (millis != static_cast<std::int64_t>(millis)) throw InvalidValueError("value out of range");
  return to_bytes(static_cast<std::int64_t>(millis));
}

std::string format_timestamp(std::string_view bytes) {
  const auto millis = decode_integer<std::int64_t>(bytes);
  const std::int64_t borrowed = millis % millis_per_day < 0 ? 1 : 0;
  const std::int64_t millis_of_day = millis % millis_per_day + borrowed * millis_per_day;
  return fmt::format("{} {}.{:03}Z", format_day(millis / millis_per_day - borrowed),
                     format_time_of_day(millis_of_day / 1000), millis_of_day % 1000);
}

std::string parse_date(std::string_view text) {
  constexpr std::int64_t last = std::numeric_limits<std::uint32_t>::max();
  ValueScanner scanner(text);
  const std::int64_t day =
      is_integer(text) ? scanner.scan_number(last) : scan_day(scanner, false) + epoch_day;
  scanner.expect_end();
  if (day < 0 || day > last) throw InvalidValueError("value out of range");
  return to_bytes(static_cast<std::uint32_t>(day));
}

std::string format_date(std::string_view bytes) {
  return format_day(decode_integer<std::uint32_t>(bytes) - epoch_day);
}

std::string parse_time(std::string_view text) {
  ValueScanner scanner(text);
  const std::int64_t nanos =
      is_integer(text) ? scanner.scan_number(nanos_per_day - 1) : scan_nanos_of_day(scanner, true);
  scanner.expect_end();
  return to_bytes(nanos);
}

std::string format_time(std::string_view bytes) {
  const auto nanos = decode_integer<std::int64_t>(bytes);
  if (nanos < 0 || nanos >= nanos_per_day)
    throw MalformedBytesError("time value outside the range of a day");
  return fmt::format("{}.{:09}", format_time_of_day(nanos / nanos_per_second),
                     nanos % nanos_per_second);
}

}  // namespace faultline::cql
