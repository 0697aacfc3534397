#include "history/jepsen/pasted_text.h"

namespace faultline::jepsen {
namespace {

constexpr std::string_view no_break_space = "\xC2\xA0";
constexpr std::string_view control_sequence_start = "\x1B[";

// The length of the color sequence, such as `ESC[1;31m` or `ESC[K`, that begins `text`; or 0.
std::size_t get_color_sequence_length(std::string_view text) {
  if (!text.starts_with(control_sequence_start)) return 0;
  const std::size_t end = text.find_first_not_of("0123456789;", control_sequence_start.size());
  return end != std::string_view::npos && (text[end] == 'm' || text[end] == 'K') ? end + 1 : 0;
}

}  // namespace

std::optional<std::string> normalize_pasted_text(std::string_view text) {
  if (text.find(no_break_space) == std::string_view::npos &&
      text.find(control_sequence_start) == std::string_view::npos) {
    return std::nullopt;
  }
  std::string normalized;
  normalized.reserve(text.size());
  bool is_in_string = false;
  while (!text.empty()) {
    std::size_t length = is_in_string ? 0 : get_color_sequence_length(text);
    if (!is_in_string && text.starts_with(no_break_space)) {
      normalized += ' ';
      length = no_break_space.size();
    } else if (length == 0) {
      if (text[0] == '"') is_in_string = !is_in_string;
      // A log message may have an unpaired quote.
      if (text[0] == '\n' || text[0] == '\r') is_in_string = false;
      length = text.starts_with("\\\"") || text.starts_with("\\\\") ? 2 : 1;
      normalized += text.substr(0, length);
    }
    text.remove_prefix(length);
  }
  return normalized;
}

}  // namespace faultline::jepsen
