#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace faultline {

std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);
std::string_view trim_whitespace(std::string_view text);
// Splits `text` at `separator`, trims each part, and omits the empty ones.
std::vector<std::string> split_text(std::string_view text, char separator);
std::string join_text(const std::vector<std::string>& parts, std::string_view separator);

// These throw InputError unless `text` is a number in [`min`, `max`].
std::int64_t parse_integer(std::string_view text, std::int64_t min, std::int64_t max);
double parse_number(std::string_view text, double min, double max);
// Parses `true` or `false`, case-insensitively. Throws InputError.
bool parse_boolean(std::string_view text);

// Formats `count` with a pluralized `noun`: `1 read`, `5,812 reads`.
std::string format_count(std::uint64_t count, std::string_view noun);
// Formats `count` with thousands separators: `5,812`.
std::string format_thousands(std::uint64_t count);
// Formats 0.548 as `54.8%`. Only 0 and 1 give `0%` and `100%`; values that would round to them give
// `<0.1%` and `>99.9%`.
std::string format_percent(double fraction);
// Escapes the control characters in `text`, except line feeds, so that a terminal does not
// interpret them.
std::string escape_control_characters(std::string_view text);
// Encloses `text` in `quote` and doubles each `quote` inside it, as CQL and YAML require.
std::string quote_string(std::string_view text, char quote = '\'');
// Returns `text` as one POSIX shell argument, quoted only if necessary.
std::string quote_shell_argument(std::string_view text);

}  // namespace faultline
