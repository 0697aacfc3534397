#include "history/jepsen/edn_parser.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include <fmt/core.h>

#include "base/errors.h"
#include "base/text.h"

namespace faultline::jepsen {
namespace {

bool is_digit(char character) { return character >= '0' && character <= '9'; }

// Each half of a surrogate pair is encoded separately, which is harmless because strings are only
// compared.
void append_utf8(std::string& text, unsigned code) {
  if (code < 0x80) return text.push_back(static_cast<char>(code));
  if (code >= 0x800) text.push_back(static_cast<char>(0xE0 | code >> 12));
  text.push_back(static_cast<char>(code >= 0x800 ? 0x80 | (code >> 6 & 0x3F) : 0xC0 | code >> 6));
  text.push_back(static_cast<char>(0x80 | (code & 0x3F)));
}

}  // namespace

void reject_line(std::string_view file, std::uint64_t line, std::string_view message) {
  throw InputError(escape_control_characters(fmt::format("{}:{}: {}", file, line, message)));
}

EdnParser::EdnParser(std::string_view file, std::string_view text, InputSyntax syntax,
                     ValueStore& values)
    : file_(file),
      cursor_(text.data()),
      end_(cursor_ + text.size()),
      syntax_(syntax),
      values_(values) {
  const auto classify_characters = [&](std::string_view characters,
                                       CharacterClass character_class) {
    for (const char character : characters)
      classes_[static_cast<unsigned char>(character)] = character_class;
  };
  classify_characters(syntax == InputSyntax::edn ? " \t\f," : " \t\f,:",
                      CharacterClass::whitespace);
  classify_characters(syntax == InputSyntax::edn ? "\n\r;#\xEF" : "\n\r\xEF",
                      CharacterClass::trivia);
  classify_characters("([{", CharacterClass::opener);
  classify_characters({")]}\0", 4}, CharacterClass::closer);
  classify_characters("\"", CharacterClass::quote);
}

char EdnParser::skip_trivia() {
  while (true) {
    const CharacterClass next = classes_[static_cast<unsigned char>(*cursor_)];
    if (next != CharacterClass::whitespace && next != CharacterClass::trivia) return *cursor_;
    if (*cursor_ == ';') {
      cursor_ += std::strcspn(cursor_, "\r\n");
    } else if (*cursor_ == '#') {
      if (!skip_dispatch()) return '#';
    } else if (*cursor_ == '\xEF') {  // Concatenated files have byte-order marks in the middle.
      if (std::strncmp(cursor_, "\xEF\xBB\xBF", 3) != 0) return *cursor_;
      cursor_ += 3;
    } else {
      line_ += *cursor_ == '\n' || (*cursor_ == '\r' && cursor_[1] != '\n') ? 1 : 0;
      ++cursor_;
    }
  }
}

// Skips a tag or a discarded form. False if the `#` begins a value instead.
bool EdnParser::skip_dispatch() {
  if (cursor_[1] == '{' || cursor_[1] == '#' || cursor_[1] == '<') return false;
  if (cursor_[1] != '_') {
    scan_token();
    return true;
  }
  cursor_ += 2;
  ++depth_;
  if (depth_ > max_depth) throw_too_deep();
  skip_value();
  --depth_;
  return true;
}

std::string_view EdnParser::scan_token() {
  const char* start = cursor_;
  if (*cursor_ == '\\' && cursor_[1] != '\0' && cursor_[1] != '\n') {
    cursor_ += 2;
  } else if (cursor_[0] == '#' && cursor_[1] == '<') {  // How old Clojure printed a Java object.
    cursor_ += std::strcspn(cursor_, ">\n");
  } else if (cursor_[0] == ':' &&
             cursor_[1] == '[') {  // A keyword made from Cassandra's `[applied]`.
    cursor_ += std::strcspn(cursor_, "]\n");
    cursor_ += *cursor_ == ']' ? 1 : 0;
  }
  while (classes_[static_cast<unsigned char>(*cursor_)] == CharacterClass::token ||
         *cursor_ == '#' || *cursor_ == '\xEF')
    ++cursor_;
  return {start, cursor_};
}

std::string_view EdnParser::scan_string() {
  const std::uint64_t start_line = line_;
  const char* start = ++cursor_;
  const auto is_plain = [](char character) {
    return character != '"' && character != '\\' && character != '\n' && character != '\0';
  };
  while (is_plain(*cursor_)) ++cursor_;
  if (*cursor_ == '"') return {start, cursor_++};
  unescaped_.assign(start, cursor_);
  while (*cursor_ != '"') {
    if (cursor_ + 1 >= end_ || (*cursor_ == '\n' && syntax_ == InputSyntax::json)) {
      reject_line(file_, start_line,
                  "a string starts here and never ends; the file may be truncated");
    }
    line_ += *cursor_ == '\n' ? 1 : 0;
    if (*cursor_ == '\\') {
      scan_escape();
    } else {
      unescaped_.push_back(*cursor_++);
    }
  }
  ++cursor_;
  return unescaped_;
}

void EdnParser::scan_escape() {
  const char character = cursor_[1];
  cursor_ += 2;
  unsigned code = 0;
  if (character == 'u' && end_ - cursor_ >= 4 &&
      std::from_chars(cursor_, cursor_ + 4, code, 16).ptr == cursor_ + 4) {
    cursor_ += 4;
    return append_utf8(unescaped_, code);
  }
  const std::size_t escape_index = std::string_view("nrtbf").find(character);
  unescaped_.push_back(escape_index == std::string_view::npos ? character
                                                              : "\n\r\t\b\f"[escape_index]);
}

std::string_view EdnParser::parse_name() {
  const char next = peek_character();
  if (next != '"' && classes_[static_cast<unsigned char>(next)] != CharacterClass::token)
    throw_expected("a name");
  const std::string_view text = next == '"' ? scan_string() : scan_token();
  return text.substr(text.starts_with(':') ? 1 : 0);
}

Value EdnParser::parse_value() {
  const char next = peek_character();
  if (is_digit(next)) {
    const char* digit = cursor_;
    std::int64_t integer = 0;
    for (; is_digit(*digit) && digit - cursor_ < Value::max_integer_digits; ++digit) {
      integer = integer * 10 + (*digit - '0');
    }
    if (classes_[static_cast<unsigned char>(*digit)] == CharacterClass::token)
      return parse_token(scan_token());
    cursor_ = digit;
    return Value::from_integer(integer);
  }
  if (next == '[' || next == '(') return parse_collection(Value::EdnType::sequence);
  if (next == '"') return values_.add_text(Value::EdnType::string, scan_string());
  if (next == '{') return parse_collection(Value::EdnType::map);
  if (next == '#' && cursor_[1] == '{') {
    ++cursor_;
    return parse_collection(Value::EdnType::set);
  }
  if (classes_[static_cast<unsigned char>(next)] == CharacterClass::closer)
    throw_expected("a value");
  return parse_token(scan_token());
}

Value EdnParser::parse_collection(Value::EdnType kind) {
  const std::size_t first = open_items_.size();
  parse_elements([&] { open_items_.push_back(parse_value()); });
  const std::span<const Value> items = std::span(open_items_).subspan(first);
  if (kind == Value::EdnType::map && items.size() % 2 != 0)
    throw_error("a map ends after a key, without its value");
  if (items.size() > ValueStore::max_item_count) {
    throw_error(fmt::format("a collection has more than {} items",
                            format_thousands(ValueStore::max_item_count)));
  }
  const Value collected = values_.add_collection(kind, items);
  open_items_.resize(first);
  return collected;
}

Value EdnParser::parse_token(std::string_view token) {
  if (token == "nil" || token == "null") return {};
  if (token.starts_with(':')) return values_.add_text(Value::EdnType::keyword, token.substr(1));
  const bool is_signed = token.starts_with('-') || token.starts_with('+');
  std::string_view digits = token.substr(is_signed ? 1 : 0);
  // An integer has the same value when written as a BigInt, a BigDecimal or a float.
  if (digits.ends_with('N') || digits.ends_with('M')) digits.remove_suffix(1);
  if (digits.ends_with(".0")) digits.remove_suffix(2);
  if (!digits.empty() && std::ranges::all_of(digits, is_digit)) {
    const std::string number = (token.starts_with('-') ? "-" : "") + std::string(digits);
    if (digits.size() <= Value::max_integer_digits) return Value::from_integer(std::stoll(number));
    return values_.add_text(Value::EdnType::other, number);
  }
  const bool is_number = !digits.empty() && is_digit(digits.front());
  if (syntax_ == InputSyntax::json && !is_number && token != "true" && token != "false") {
    cursor_ = token.data();
    throw_expected("a JSON value");
  }
  return values_.add_text(Value::EdnType::other, token);
}

void EdnParser::skip_value() {
  const char next = peek_character();
  if (next == '#' && cursor_[1] == '{') ++cursor_;
  const CharacterClass start = classes_[static_cast<unsigned char>(*cursor_)];
  if (start == CharacterClass::closer) throw_expected("a value");
  if (start == CharacterClass::opener) return parse_elements([&] { skip_value(); });
  if (start == CharacterClass::quote) {
    scan_string();
  } else {
    scan_token();
  }
}

void EdnParser::throw_expected(std::string_view description) {
  if (cursor_ == end_)
    throw_error(fmt::format("the file ends where {} should be; is it cut off?", description));
  const std::string_view found(cursor_, std::min<std::size_t>(std::strcspn(cursor_, "\r\n"), 30));
  throw_error(fmt::format("expected {}, but found '{}'", description, found));
}

void EdnParser::throw_too_deep() const {
  throw_error(fmt::format("values are nested more than {} deep", max_depth));
}

void EdnParser::throw_unclosed(char opener, std::uint64_t start_line) {
  if (cursor_ != end_)
    throw_expected(fmt::format("the end of the '{}' on line {}", opener, start_line));
  // Editors do not show the empty line after a final line feed, so do not report it.
  reject_line(
      file_, std::max(start_line, line_ - (cursor_[-1] == '\n' ? 1 : 0)),
      fmt::format("the file ends inside the '{}' on line {}; is it cut off?", opener, start_line));
}

}  // namespace faultline::jepsen
