#include "cluster/existing/shell_scanner.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/contains.h"
#include "base/text.h"

namespace faultline::existing {
namespace {

using ShellArguments = std::vector<std::string>;

bool is_one_of(char character, std::string_view characters) {
  return characters.find(character) != std::string_view::npos;
}

std::string_view get_basename(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// Whether the next argument is the script of `sh -c` or of a program like it.
bool is_script_next(const ShellArguments& arguments) {
  constexpr auto shells = std::to_array<std::string_view>(
      {"sh", "bash", "dash", "ash", "ksh", "zsh", "su", "runuser", "flock"});
  if (arguments.empty()) return false;
  const std::string& option = arguments.back();
  const bool is_short_option = option.starts_with('-') && !option.starts_with("--");
  if (option != "--command" && !(is_short_option && is_one_of('c', option))) return false;
  return std::ranges::any_of(arguments, [&](const std::string& argument) {
    return contains(shells, get_basename(argument));
  });
}

// Whether the next argument, which begins with `first_character`, starts the command that ssh
// passes to the remote shell.
bool is_remote_command_next(const ShellArguments& arguments, char first_character) {
  constexpr std::string_view options_with_value = "BbcDEeFIiJLlmOoPpQRSWw";
  const auto ssh = std::ranges::find(arguments, "ssh", get_basename);
  if (ssh == arguments.end() || first_character == '-') return false;
  bool has_destination = false;
  bool expects_value = false;
  for (auto argument = ssh + 1; argument != arguments.end(); ++argument) {
    if (expects_value) {
      expects_value = false;
    } else if (argument->starts_with('-')) {
      expects_value = !argument->starts_with("--") &&
                      argument->find_first_of(options_with_value) == argument->size() - 1;
    } else {
      has_destination = true;
    }
  }
  return has_destination && !expects_value;
}

}  // namespace

void ShellScanner::append_source(char character) {
  const char previous = std::exchange(previous_, 0);
  ShellFrame& frame = frames_.back();
  if (is_in_comment_ && character != '\n') return;
  is_in_comment_ = false;
  if (is_escaped_) {
    is_escaped_ = false;
    if (character == '\n') return;
    if (frame.quote == '"' && !is_one_of(character, "$`\"\\")) append_literal('\\');
    return append_literal(character);
  }
  if (frame.quote != 0 && character == frame.quote) {
    frame.quote = 0;
    return;
  }
  if (frame.quote == '\'') return append_literal(character);

  previous_ = character;
  if (character == '\\') {
    is_escaped_ = true;
  } else if (character == '`' && frame.is_backquoted) {
    frames_.pop_back();
  } else if (character == '`') {
    frames_.push_back({.is_backquoted = true});
  } else if (character == '(' && (frame.quote == 0 || previous == '$')) {
    frames_.push_back({.is_arithmetic = previous == '('});
  } else if (frame.quote == 0) {
    append_unquoted(character, previous);
  } else {
    append_literal(character);
  }
}

void ShellScanner::append_unquoted(char character, char previous) {
  ShellFrame& frame = frames_.back();
  if (character == '\'' || character == '"') {
    if (character == '\'' && previous == '$') has_unknown_quoting_ = true;
    frame.quote = character;
  } else if (character == ')' && frames_.size() > 1) {
    frames_.pop_back();
  } else if (character == '#' && !frame.is_in_argument) {
    is_in_comment_ = true;
  } else if (is_one_of(character, "<>")) {
    if (character == '<' && previous == '<') has_unknown_quoting_ = true;
    end_argument();
    // The next word is a file name for this shell, even among the arguments of ssh.
    frame.is_redirection = true;
  } else if (character == '&' && is_one_of(previous, "<>")) {
    return;
  } else if (is_one_of(character, ";&|)\n")) {
    end_command();
  } else if (is_one_of(character, " \t")) {
    end_argument();
  } else {
    append_literal(character);
  }
}

void ShellScanner::begin_argument(char first_character) {
  ShellFrame& frame = frames_.back();
  if (frame.is_in_argument) return;
  frame.is_in_argument = true;
  if (frame.is_redirection) return;
  if (frame.nested_takes_rest) return frame.nested->append_source(' ');
  const bool follows_eval = !frame.arguments.empty() && frame.arguments.back() == "eval";
  frame.nested_takes_rest =
      follows_eval || is_remote_command_next(frame.arguments, first_character);
  if (frame.nested_takes_rest || is_script_next(frame.arguments)) {
    frame.nested = std::make_shared<ShellScanner>();
  }
}

void ShellScanner::append_literal(char character) {
  begin_argument(character);
  ShellFrame& frame = frames_.back();
  if (frame.is_redirection) return;
  frame.argument += character;
  if (frame.nested) frame.nested->append_source(character);
}

void ShellScanner::end_argument() {
  ShellFrame& frame = frames_.back();
  if (!frame.is_in_argument) return;
  frame.is_in_argument = false;
  if (frame.is_redirection) {
    frame.is_redirection = false;
    return;
  }
  frame.arguments.push_back(std::exchange(frame.argument, {}));
  if (!frame.nested_takes_rest) frame.nested.reset();
}

void ShellScanner::end_command() {
  ShellFrame& frame = frames_.back();
  frame = {.is_backquoted = frame.is_backquoted, .is_arithmetic = frame.is_arithmetic};
}

ShellScanner* ShellScanner::get_nested_scanner() {
  begin_argument(0);
  const ShellFrame& frame = frames_.back();
  return frame.is_redirection ? nullptr : frame.nested.get();
}

bool ShellScanner::is_quoting_known() {
  if (has_unknown_quoting_ || is_escaped_) return false;
  for (const ShellFrame& frame : frames_) {
    if (frame.is_backquoted || frame.is_arithmetic) return false;
  }
  ShellScanner* const nested = get_nested_scanner();
  return nested == nullptr || (!nested->is_in_comment_ && nested->is_quoting_known());
}

std::string ShellScanner::quote_for_nested_shells(const std::string& value) {
  ShellScanner* const nested = get_nested_scanner();
  if (nested == nullptr) return value;
  return nested->insert_word(quote_shell_argument(nested->quote_for_nested_shells(value)));
}

std::string ShellScanner::insert_word(const std::string& word) const {
  const char quote = frames_.back().quote;
  return quote == 0 ? word : quote + word + quote;
}

}  // namespace faultline::existing
