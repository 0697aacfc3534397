#include "base/time.h"

#include <array>
#include <charconv>
#include <cmath>

#include <fmt/core.h>

#include "base/errors.h"
#include "base/text.h"

namespace faultline {
namespace {

struct TimeUnit {
  std::string_view name;
  Duration length;
};

constexpr std::array<TimeUnit, 7> units{
    {{"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}, {"us", 1us}, {"ns", 1ns}}};

// Well below the 292 years that a Duration can represent, so that sums cannot overflow.
constexpr Duration max_duration = 24h * 365 * 50;

}  // namespace

Duration parse_duration(std::string_view text) {
  std::string_view remaining = trim_whitespace(text);
  if (remaining.starts_with('+')) remaining.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(remaining.begin(), remaining.end(), number);
  const std::string suffix = to_lower(trim_whitespace({end, remaining.end()}));
  for (const TimeUnit& unit : units) {
    if (error != std::errc() || unit.name != (suffix.empty() ? "s" : suffix)) continue;
    const double nanos = number * static_cast<double>(unit.length.count());
    if (std::abs(nanos) <= static_cast<double>(max_duration.count())) {
      return Duration(std::llround(nanos));
    }
    throw InputError(fmt::format("'{}' exceeds the maximum duration of 50 years", text));
  }
  throw InputError(
      fmt::format("'{}' is not a duration; write it as 90, 90s, 250ms, 5m, 3h or 12d", text));
}

std::string format_exact_duration(Duration duration) {
  for (const TimeUnit& unit : units) {
    if (duration != 0s && duration % unit.length == 0s) {
      return fmt::format("{}{}", duration / unit.length, unit.name);
    }
  }
  return "0s";
}

std::string format_duration(Duration duration) {
  for (const TimeUnit& unit : units) {
    const double count = to_seconds(duration) / to_seconds(unit.length);
    // Units above a second are used only from a count of 2: "90 s", but "2 min".
    if (std::abs(count) < (unit.length > 1s ? 2 : 0.9995)) continue;
    return fmt::format("{:.{}g} {}", count, std::abs(count) < 999.5 ? 3 : 5,
                       unit.name == "m" ? "min" : unit.name);
  }
  return "0 s";
}

}  // namespace faultline
