#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace faultline::existing {

// Tracks the quoting state of a POSIX shell command while its text is appended, so that a value can
// be inserted at the current position as literal text. It follows arguments into the nested shells
// of `sh -c`, `su -c`, `ssh` and `eval`.
class ShellScanner {
 public:
  // Appends shell source text.
  void append_source(char character);
  // For a command that is an argument list: appends literal text to the current argument.
  void append_literal(char character);
  void end_argument();

  // False in a here-document, backquotes, $'...' or an arithmetic expansion, and after a backslash,
  // where quotes have another meaning. Nested shells count too.
  bool is_quoting_known();
  bool is_unquoted() const { return frames_.back().quote == 0; }

  // The text that the current argument needs for `value` to survive the nested shells, if any.
  std::string quote_for_nested_shells(const std::string& value);
  // Source text that inserts the complete shell word `word` at the current position.
  std::string insert_word(const std::string& word) const;

 private:
  // The top level, a subshell or a command substitution.
  struct ShellFrame {
    char quote = 0;  // the open quotation mark
    bool is_backquoted = false;
    bool is_arithmetic = false;
    std::vector<std::string> arguments;  // of the current simple command, without the last
    std::string argument;
    bool is_in_argument = false;
    bool is_redirection = false;           // the current or next word is the target of `<` or `>`
    std::shared_ptr<ShellScanner> nested;  // the shell that parses `argument` again
    bool nested_takes_rest = false;        // it also gets all later arguments
  };

  void append_unquoted(char character, char previous);
  void begin_argument(char first_character);
  void end_command();
  ShellScanner* get_nested_scanner();

  std::vector<ShellFrame> frames_{1};
  char previous_ = 0;  // the last character, unless that was escaped or single-quoted
  bool is_escaped_ = false;
  bool is_in_comment_ = false;
  bool has_unknown_quoting_ = false;
};

}  // namespace faultline::existing
