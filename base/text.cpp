#include "base/text.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include "base/errors.h"

namespace faultline {
namespace {

// Debian builds Abseil with a string_view type that is distinct from std::string_view.
absl::string_view to_absl_view(std::string_view text) { return {text.data(), text.size()}; }

}  // namespace

std::string to_lower(std::string_view text) { return absl::AsciiStrToLower(to_absl_view(text)); }
std::string to_upper(std::string_view text) { return absl::AsciiStrToUpper(to_absl_view(text)); }

std::string_view trim_whitespace(std::string_view text) {
  const absl::string_view trimmed = absl::StripAsciiWhitespace(to_absl_view(text));
  return {trimmed.data(), trimmed.size()};
}

std::vector<std::string> split_text(std::string_view text, char separator) {
  std::vector<std::string> parts =
      absl::StrSplit(to_absl_view(text), separator, absl::SkipWhitespace());
  for (std::string& part : parts) absl::StripAsciiWhitespace(&part);
  return parts;
}

std::string join_text(const std::vector<std::string>& parts, std::string_view separator) {
  return absl::StrJoin(parts, to_absl_view(separator));
}

std::int64_t parse_integer(std::string_view text, std::int64_t min, std::int64_t max) {
  std::int64_t number = 0;
  if (absl::SimpleAtoi(to_absl_view(text), &number) && number >= min && number <= max)
    return number;
  throw InputError(fmt::format("'{}' is not an integer from {} to {}", text, min, max));
}

double parse_number(std::string_view text, double min, double max) {
  double number = 0;
  if (absl::SimpleAtod(to_absl_view(text), &number) && number >= min && number <= max)
    return number;
  throw InputError(fmt::format("'{}' is not a number from {} to {}", text, min, max));
}

bool parse_boolean(std::string_view text) {
  const std::string normalized = to_lower(trim_whitespace(text));
  if (normalized == "true" || normalized == "false") return normalized == "true";
  throw InputError(fmt::format("'{}' is neither true nor false", text));
}

std::string format_count(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_thousands(count), noun, count == 1 ? "" : "s");
}

std::string format_thousands(std::uint64_t count) {
  if (count < 1000) return std::to_string(count);
  return fmt::format("{},{:03}", format_thousands(count / 1000), count % 1000);
}

std::string format_percent(double fraction) {
  constexpr double rounding_error = 1e-11;
  if (fraction < rounding_error) return "0%";
  if (fraction < 0.0005) return "<0.1%";
  if (fraction >= 0.9995 && fraction < 1 + rounding_error)
    return fraction > 1 - rounding_error ? "100%" : ">99.9%";
  return fmt::format("{:.1f}%", 100 * fraction);
}

std::string escape_control_characters(std::string_view text) {
  std::string escaped;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    const auto next = static_cast<unsigned char>(i + 1 < text.size() ? text[i + 1] : 0);
    if (byte == 0xC2 && next >= 0x80 && next <= 0x9F) {  // a C1 control, in UTF-8
      escaped += fmt::format("\\u{:04x}", next);
      ++i;
    } else if (absl::ascii_iscntrl(byte) && byte != '\n') {
      escaped += fmt::format("\\x{:02x}", byte);
    } else {
      escaped += text[i];
    }
  }
  return escaped;
}

std::string quote_string(std::string_view text, char quote) {
  std::string quoted(1, quote);
  for (const char character : text) quoted.append(character == quote ? 2 : 1, character);
  return quoted + quote;
}

std::string quote_shell_argument(std::string_view text) {
  const auto is_shell_safe = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("_-+=:,./@%").find(c) != std::string::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_shell_safe)) return std::string(text);
  return "'" + absl::StrReplaceAll(to_absl_view(text), {{"'", "'\\''"}}) + "'";
}

}  // namespace faultline
