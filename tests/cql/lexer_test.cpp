#include "cql/lexer.h"

#include <tuple>

#include <catch2/catch.hpp>

namespace faultline::cql {
namespace {

std::vector<std::string> list_lexeme_texts(std::string_view input) {
  std::vector<std::string> texts;
  for (const Lexeme& lexeme : tokenize_cql(input)) texts.push_back(lexeme.text);
  return texts;
}

}  // namespace

TEST_CASE("a lexeme has its kind, its normalized text and its position") {
  using LexerTestCase = std::tuple<std::string, LexemeKind, std::string>;
  const auto [source, kind, text] = GENERATE(
      LexerTestCase{"SeLect", LexemeKind::word, "select"},
      LexerTestCase{R"("A""b")", LexemeKind::quoted_name, "A\"b"},
      LexerTestCase{"'it''s; --'", LexemeKind::string, "it's; --"},
      LexerTestCase{"$$'a'$$", LexemeKind::string, "'a'"},
      LexerTestCase{"-12", LexemeKind::integer, "-12"},
      LexerTestCase{"1.5e3", LexemeKind::floating, "1.5e3"},
      LexerTestCase{"0xCAFE", LexemeKind::blob, "0xCAFE"},
      LexerTestCase{"1mo2d", LexemeKind::duration, "1mo2d"},
      LexerTestCase{"<=", LexemeKind::symbol, "<="}, LexerTestCase{"@", LexemeKind::invalid, "@"});
  const std::vector<Lexeme> lexemes = tokenize_cql("/* a */ " + source + " // b");
  REQUIRE(lexemes.size() == 1);
  CHECK(lexemes[0].kind == kind);
  CHECK(lexemes[0].text == text);
  CHECK(lexemes[0].offset == 8);
  CHECK(lexemes[0].length == source.size());
}

TEST_CASE("tokenizing continues after an unexpected character and after any line ending") {
  CHECK(list_lexeme_texts("$keyspace.t") == std::vector<std::string>{"$", "keyspace", ".", "t"});
  CHECK(list_lexeme_texts("a -- x\rb // y\r\nc -- z\nd") ==
        std::vector<std::string>{"a", "b", "c", "d"});
}

TEST_CASE("an unclosed quote or comment is one invalid lexeme up to the end of the input") {
  const std::string unclosed =
      GENERATE(as<std::string>(), "'b; c", "'it''s; c", "\"b; c", "$$b; c", "/* b; c");
  CHECK(list_lexeme_texts("a " + unclosed) == std::vector<std::string>{"a", unclosed});
  CHECK(read_lexeme(unclosed, 0).kind == LexemeKind::invalid);
}

}  // namespace faultline::cql
