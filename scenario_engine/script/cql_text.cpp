#include "scenario_engine/script/cql_text.h"

#include <algorithm>
#include <initializer_list>
#include <span>

#include "base/contains.h"
#include "cql/lexer.h"

namespace faultline::scenario {
namespace {

using cql::Lexeme;
using cql::LexemeKind;

bool is_keyword(const Lexeme& lexeme, std::initializer_list<std::string_view> keywords) {
  return lexeme.kind == LexemeKind::word && contains(keywords, lexeme.text);
}

bool is_open_batch(std::span<const Lexeme> lexemes) {
  if (lexemes.empty() || !is_keyword(lexemes.front(), {"begin"})) return false;
  return lexemes.size() < 3 || !is_keyword(lexemes[lexemes.size() - 2], {"apply"}) ||
         !is_keyword(lexemes.back(), {"batch"});
}

}  // namespace

std::vector<std::string> split_statements(std::string_view text) {
  std::vector<std::string> statements;
  std::vector<Lexeme> current;
  const auto end_statement = [&] {
    if (current.empty()) return;
    const std::size_t begin = current.front().offset;
    const std::size_t end = current.back().offset + current.back().length;
    statements.emplace_back(text.substr(begin, end - begin));
    current.clear();
  };
  for (const Lexeme& lexeme : cql::tokenize_cql(text)) {
    if (lexeme.kind == LexemeKind::symbol && lexeme.text == ";" && !is_open_batch(current)) {
      end_statement();
    } else {
      current.push_back(lexeme);
    }
  }
  end_statement();
  return statements;
}

bool is_conditional_statement(std::string_view statement) {
  const std::vector<Lexeme> lexemes = cql::tokenize_cql(statement);
  if (lexemes.empty() || !is_keyword(lexemes.front(), {"insert", "update", "delete", "begin"}))
    return false;
  return std::ranges::any_of(lexemes,
                             [](const Lexeme& lexeme) { return is_keyword(lexeme, {"if"}); });
}

bool is_cqlsh_input(std::string_view statement) {
  const std::vector<Lexeme> lexemes = cql::tokenize_cql(statement);
  return !lexemes.empty() &&
         is_keyword(lexemes.front(), {"cqlsh", "consistency", "serial", "paging", "tracing",
                                      "expand", "copy", "source"});
}

}  // namespace faultline::scenario
