#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "history/jepsen/value.h"

namespace faultline::jepsen {

// Throws InputError: `history.edn:12: problem`.
[[noreturn]] void reject_line(std::string_view file, std::uint64_t line, std::string_view message);

// Parses EDN, as Clojure prints it, or JSON, which differs only in its punctuation. Sharing one
// parser gives every format the same line numbers, limits and messages. Throws InputError.
class EdnParser {
 public:
  enum class InputSyntax : std::uint8_t { edn, json };
  static constexpr int max_depth = 200;

  // A NUL byte must follow the text.
  EdnParser(std::string_view file, std::string_view text, InputSyntax syntax, ValueStore& values);

  // Moves the cursor to `to`, which is on `line`.
  void seek_to(const char* to, std::uint64_t line) {
    cursor_ = to;
    line_ = line;
  }
  std::uint64_t get_line() const { return line_; }
  const char* get_position() const { return cursor_; }

  // Skips whitespace, comments and tags, and returns the next character, or NUL at the end.
  char peek_character() {
    while (classes_[static_cast<unsigned char>(*cursor_)] == CharacterClass::whitespace) ++cursor_;
    return classes_[static_cast<unsigned char>(*cursor_)] == CharacterClass::trivia ? skip_trivia()
                                                                                    : *cursor_;
  }

  // Enters the collection at the cursor, and calls `parse_element` until its closing bracket.
  template <class Callback>
  void parse_elements(Callback parse_element) {
    const char opener = *cursor_++;
    char closer = '}';
    if (opener == '(') closer = ')';
    if (opener == '[') closer = ']';
    const std::uint64_t start_line = line_;
    ++depth_;
    if (depth_ > max_depth) throw_too_deep();
    for (char next = peek_character(); next != closer; next = peek_character()) {
      if (classes_[static_cast<unsigned char>(next)] == CharacterClass::closer)
        throw_unclosed(opener, start_line);
      parse_element();
    }
    --depth_;
    ++cursor_;
  }

  Value parse_value();
  void skip_value();
  // Skips Clojure's quote marks before a form.
  void skip_quotes() {
    while (peek_character() == '\'') ++cursor_;
  }
  // Returns a keyword, string or symbol without its punctuation. Valid until the next call.
  std::string_view parse_name();

  [[noreturn]] void throw_error(std::string_view message) const {
    reject_line(file_, line_, message);
  }
  // Throws an error that says that `description` was expected at the cursor.
  [[noreturn]] void throw_expected(std::string_view description);

 private:
  enum class CharacterClass : std::uint8_t { token, trivia, whitespace, opener, closer, quote };

  char skip_trivia();
  bool skip_dispatch();
  std::string_view scan_token();
  std::string_view scan_string();
  void scan_escape();
  Value parse_collection(Value::EdnType kind);
  Value parse_token(std::string_view token);
  [[noreturn]] void throw_too_deep() const;
  [[noreturn]] void throw_unclosed(char opener, std::uint64_t start_line);

  std::string_view file_;
  const char* cursor_;
  const char* end_;
  InputSyntax syntax_;
  ValueStore& values_;
  std::array<CharacterClass, 256> classes_{};
  std::uint64_t line_ = 1;
  int depth_ = 0;
  std::vector<Value> open_items_;
  std::string unescaped_;
};

}  // namespace faultline::jepsen
