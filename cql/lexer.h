#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// The CQL tokenizer. It accepts any text, so it also serves statements that are invalid or that
// only Cassandra can parse.
namespace faultline::cql {

enum class LexemeKind : std::uint8_t {
  word,  // a keyword or a name, in lower case
  quoted_name,
  string,
  integer,
  floating,
  uuid,
  blob,
  duration,
  symbol,
  invalid,  // one unexpected byte, or an unclosed quote or comment up to the end of the input
  end,
};

struct Lexeme {
  LexemeKind kind = LexemeKind::end;
  std::string text;  // without quotes or escapes
  // The lexeme's position in the input, including any quotes.
  std::size_t offset = 0;
  std::size_t length = 0;
};

// Returns the first lexeme of `input` at or after `offset`, skipping whitespace and comments. Its
// kind is `end` if there is none.
Lexeme read_lexeme(std::string_view input, std::size_t offset);

// Returns all lexemes of `input`, without the final `end`.
std::vector<Lexeme> tokenize_cql(std::string_view input);

}  // namespace faultline::cql
