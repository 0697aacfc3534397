#include "topology/nodetool/surrounding_text.h"

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string>

#include <absl/strings/ascii.h>

#include "base/contains.h"
#include "base/text.h"

namespace faultline::nodetool {
namespace {

// All text in this file is compared in lower case.
using PatternList = std::initializer_list<std::string_view>;

bool starts_with_any(std::string_view text, PatternList prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return text.starts_with(prefix); });
}

bool contains_any(std::string_view text, PatternList parts) {
  return std::ranges::any_of(parts,
                             [&](auto part) { return text.find(part) != std::string_view::npos; });
}

bool has_omission_marker(std::string_view text) {
  std::string normalized = " " + std::string(text) + " ";
  const auto is_separator = [](char c) { return !absl::ascii_isalnum(c) && c != '/'; };
  std::ranges::replace_if(normalized, is_separator, ' ');
  return contains_any(
      normalized,
      {" omit",       " snip ",      " snipped ",   " truncat",   " elided ",   " skip",
       " trimmed ",   " redacted ",  " cut ",       " abridged ", " abbrevia",  " shortened ",
       " etc ",       " so on ",     " left out ",  " not shown", " removed ",  " deleted ",
       " hidden ",    " excerpt ",   " partial ",   " more row",  " more line", " more node",
       " more token", " more range", " more entri", " more dc",   " more data"});
}

// `WARN  10:15:00 ...`, `10:15:00.123 [main] DEBUG ...`, and the JVM's own messages.
bool is_log_line(std::string_view text) {
  if (has_omission_marker(text)) return false;
  if (text.starts_with("warning:")) {
    return contains_any(text, {"\"nodetool ring\"", "permanently added", "reflective", "illegal",
                               "java", "sun.misc", "maintainers", "deprecated"});
  }
  return starts_with_any(
             text, {"trace ", "debug ", "info ", "warn ", "error ", "picked up ", "openjdk ",
                    "java hotspot", "slf4j", "xss =", "compileroracle:", "compilecommand:"}) ||
         contains_any(text, {"] trace ", "] debug ", "] info ", "] warn ", "][warning]["});
}

bool is_notice(std::string_view text) {
  if (text.starts_with("note:")) return contains_any(text, {"ownership"});
  if (text.starts_with("connection to ")) return text.ends_with("closed.");
  if (starts_with_any(text, {"```", "~~~"})) return !contains_any(text, {" ", "."});
  return starts_with_any(
      text, {"to view status related info", "status=up/down",
             "|/ state=", "replicas:", "schema version:", "{code", "{noformat}", "<pre>", "</pre>",
             "defaulted container", "defaulting container", "script started", "script done"});
}

// Returns what follows the shell prompt that `text` starts with, if it starts with one.
std::optional<std::string_view> strip_prompt(std::string_view text) {
  if (starts_with_any(text, {"➜", "❯"})) return "";
  for (std::size_t index = 0; index < text.size(); ++index) {
    const char marker = text[index];
    if (std::string_view("$#%>").find(marker) == std::string_view::npos) continue;
    if (index + 1 < text.size() && text[index + 1] != ' ') continue;
    const std::string_view prefix = text.substr(0, index);
    const std::string_view command = trim_whitespace(text.substr(index + 1));
    // Text after a bare `#`, `%` or `>` may be a comment or a quotation.
    if (prefix.empty() && marker != '$' && !command.empty()) return std::nullopt;
    const bool is_host_name = (marker == '$' || marker == '#') && !contains_any(prefix, {" "});
    if (prefix.empty() || is_host_name || contains_any(prefix, {"@", "~", "/", "\\", "cqlsh"})) {
      return command;
    }
  }
  return std::nullopt;
}

// Whether `stage` is a `grep -v` of nothing but log levels, which is how people drop log lines.
bool is_log_filter(std::string_view stage) {
  std::string text(stage);
  std::ranges::replace_if(text, [](char c) { return !absl::ascii_isalnum(c); }, ' ');
  const std::vector<std::string> arguments = split_text(text, ' ');
  const bool is_inverted_grep =
      starts_with_any(stage, {"grep ", "egrep "}) && contains_any(stage, {" -v", " -ev", " -iv"});
  return is_inverted_grep &&
         std::all_of(arguments.begin() + 1, arguments.end(), [](const auto& word) {
           const PatternList allowed_arguments{"v",  "e",    "i",    "ve",      "ev",    "vi",
                                               "iv", "warn", "info", "warning", "debug", "error"};
           return contains(allowed_arguments, word);
         });
}

// Any stage of a pipeline may drop rows, unless it is known to pass them on.
bool has_row_filter(std::string_view command) {
  const std::vector<std::string> stages = split_text(command, '|');
  for (std::size_t index = 1; index < stages.size(); ++index) {
    const std::string stage = stages[index] + " ";
    const bool passes_rows =
        starts_with_any(stage, {"tee ", "cat ", "less ", "more ", "pbcopy ", "xclip ", "xsel ",
                                "clip ", "sudo tee ", "faultline "});
    if (!passes_rows && !is_log_filter(stage)) return true;
  }
  return false;
}

}  // namespace

bool has_ellipsis(std::string_view text) {
  return contains_any(text, {"..", ". .", "…", "⋮", "⋯"});
}

NonTableLineKind classify_text(std::string_view line) {
  const std::string text = to_lower(line);
  if (is_log_line(text)) return NonTableLineKind::log;

  const std::size_t nodetool_index = text.find("nodetool ");
  const std::optional<std::string_view> command = strip_prompt(text);
  const bool is_nodetool_notice = text.starts_with("to view status");
  if (nodetool_index != std::string::npos && !is_nodetool_notice) {
    if (has_row_filter(text.substr(nodetool_index))) return NonTableLineKind::filtered_command;
    return has_omission_marker(command.value_or(text)) ? NonTableLineKind::omission
                                                       : NonTableLineKind::command;
  }
  if (has_omission_marker(command.value_or(text))) return NonTableLineKind::omission;
  if (command) return command->empty() ? NonTableLineKind::notice : NonTableLineKind::command;
  if (has_ellipsis(text)) return NonTableLineKind::omission;
  if (is_notice(text)) return NonTableLineKind::notice;
  return NonTableLineKind::unknown;
}

}  // namespace faultline::nodetool
