#include "cql/text/period.h"

#include <array>
#include <limits>

#include <absl/strings/str_replace.h>

#include "base/text.h"
#include "cql/text/scanner.h"

namespace faultline::cql {
namespace {

// Months, days and nanoseconds, which do not convert into each other.
using PeriodComponents = std::array<std::int64_t, 3>;

constexpr PeriodComponents limits = {std::numeric_limits<std::int32_t>::max(),
                                     std::numeric_limits<std::int32_t>::max(),
                                     std::numeric_limits<std::int64_t>::max()};

struct PeriodUnit {
  std::string_view name;
  std::size_t part;
  std::int64_t size;
};

// In the order in which they must be written.
constexpr auto units = std::to_array<PeriodUnit>({
    {"y", 0, 12},
    {"mo", 0, 1},
    {"w", 1, 7},
    {"d", 1, 1},
    {"h", 2, 3'600'000'000'000},
    {"m", 2, 60'000'000'000},
    {"s", 2, 1'000'000'000},
    {"ms", 2, 1'000'000},
    {"us", 2, 1'000},
    {"ns", 2, 1},
});

// Converts the text after the P of `P1Y2M` or `P0001-02-00T00:00:00` to the form `1y2mo`.
std::string convert_iso_notation(std::string_view text) {
  std::string normalized;
  if (text.find('-') != std::string_view::npos) {
    ValueScanner scanner(text);
    for (const auto& [unit, separator] :
         {std::pair("y", "-"), std::pair("mo", "-"), std::pair("d", "T"), std::pair("h", ":"),
          std::pair("m", ":"), std::pair("s", "")}) {
      normalized.append(scanner.scan_digits()).append(unit);
      scanner.expect_prefix(separator);
    }
    scanner.expect_end();
    return normalized;
  }
  const std::size_t time_offset = std::min(text.find('T'), text.size());
  normalized = absl::StrReplaceAll(std::string(text.substr(0, time_offset)), {{"M", "mo"}});
  normalized.append(text.substr(std::min(time_offset + 1, text.size())));
  return normalized.empty() ? "0s" : normalized;
}

PeriodComponents parse_components(std::string_view text) {
  const std::string normalized = absl::StrReplaceAll(to_lower(text), {{"µ", "u"}});
  ValueScanner scanner(normalized);
  PeriodComponents parts{};
  const auto* unit = units.begin();
  do {
    const std::int64_t count = scanner.scan_number(limits.back());
    const std::string_view name =
        scanner.get_remaining().substr(0, scanner.get_remaining().find_first_of("0123456789"));
    scanner.consume_prefix(name);
    unit = std::ranges::find(unit, units.end(), name, &PeriodUnit::name);
    if (unit == units.end())
      throw InvalidValueError("expected the units y, mo, w, d, h, m, s, ms, us, ns in that order");
    if (count > (limits[unit->part] - parts[unit->part]) / unit->size) {
      throw InvalidValueError("duration out of range");
    }
    parts[unit->part] += count * unit->size;
    ++unit;
  } while (!scanner.is_at_end());
  return parts;
}

}  // namespace

std::string parse_period(std::string_view text) {
  ValueScanner scanner(text);
  const bool negative = scanner.consume_prefix("-");
  const PeriodComponents parts =
      scanner.consume_prefix("P") ? parse_components(convert_iso_notation(scanner.get_remaining()))
                                  : parse_components(scanner.get_remaining());
  std::string bytes;
  for (const std::uint64_t part : parts) {
    ByteWriter(bytes).write_vint(2 * part - (negative && part > 0 ? 1 : 0));  // zigzag
  }
  return bytes;
}

std::string format_period(std::string_view bytes) {
  ByteReader reader(bytes);
  std::array<std::uint64_t, 3> parts{};
  bool negative = false;
  bool positive = false;
  for (std::uint64_t& part : parts) {
    const std::uint64_t zigzag = reader.read_vint();
    part = zigzag / 2 + zigzag % 2;
    if (zigzag % 2 == 1) {
      negative = true;
    } else if (zigzag != 0) {
      positive = true;
    }
  }
  if (!reader.empty() || (negative && positive)) throw MalformedBytesError("not a duration");
  std::string text = negative ? "-" : "";
  for (const PeriodUnit& unit : units) {
    const std::uint64_t count = parts[unit.part] / unit.size;
    if (count == 0 || unit.name == "w") continue;
    text.append(std::to_string(count)).append(unit.name);
    parts[unit.part] %= unit.size;
  }
  return text.empty() ? "0s" : text;
}

}  // namespace faultline::cql
