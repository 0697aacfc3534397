#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "history/history_recorder.h"

namespace faultline {

// One line of history.jsonl, parsed independently of the lines before it.
struct HistoryLine {
  enum class HistoryLineKind : std::uint8_t {
    blank,
    invocation,
    completion,
    nemesis,
    not_json,
    invalid
  };

  HistoryLineKind kind = HistoryLineKind::blank;
  std::string_view text;
  std::optional<Index> index;
  PendingOperation call;
  std::string error;  // the operation's error, or the parse error
};

// How many bytes after the text must be readable.
constexpr std::size_t line_padding = 64;

// Stops after the first line that is not JSON or is invalid. If `is_file_start`, the first event is
// always classified as a nemesis line.
std::vector<HistoryLine> parse_lines(std::string_view text, bool is_file_start);

}  // namespace faultline
