#include "workloads/custom/cql_text.h"

#include <algorithm>
#include <cctype>

#include "base/contains.h"
#include "base/text.h"
#include "server/grammar/tokens.h"

namespace faultline::workload_file {
namespace {

using server::Lexeme;
using server::LexemeKind;

bool matches_any(const Lexeme& lexeme, std::initializer_list<std::string_view> texts) {
  return (lexeme.kind == LexemeKind::word || lexeme.kind == LexemeKind::symbol) &&
         contains(texts, lexeme.text);
}

std::string format_lexeme(const Lexeme& lexeme, std::string_view statement) {
  if (lexeme.kind == LexemeKind::string) return quote_string(lexeme.text);
  if (lexeme.kind == LexemeKind::quoted_name) return server::quote_identifier(lexeme.text);
  return std::string(statement.substr(lexeme.offset, lexeme.text.size()));
}

}  // namespace

std::string rewrite_for_copy(std::string_view statement, const std::string& copy_name,
                             const std::string& all_columns, const std::string& extra_columns) {
  const std::vector<Lexeme> lexemes = server::split_lexemes(statement);
  std::string text = format_lexeme(lexemes[0], statement);
  for (std::size_t index = 1;
       lexemes[index].kind != LexemeKind::end && !matches_any(lexemes[index], {";"}); ++index) {
    const Lexeme& previous = lexemes[index - 1];
    const Lexeme& lexeme = lexemes[index];
    // A field of a user-defined type becomes its column, which is a blob in the copy.
    if (matches_any(lexeme, {"."}) && !matches_any(lexemes[index + 2], {"("})) {
      ++index;
      continue;
    }
    if (matches_any(lexeme, {"from"})) text += extra_columns;
    // Adjacent identifiers need a space, where a quote or a comment may have separated them before.
    const bool is_adjacent =
        (previous.kind == LexemeKind::symbol || lexeme.kind == LexemeKind::symbol) &&
        std::isspace(static_cast<unsigned char>(statement[lexeme.offset - 1])) == 0;
    if (!is_adjacent || matches_any(previous, {"select"}) || matches_any(lexeme, {"from"}))
      text += ' ';

    // These keywords are reserved, so each can only precede the table name.
    if (matches_any(previous, {"from", "into", "update"})) {
      text += copy_name;
      if (matches_any(lexemes[index + 1], {"."})) index += 2;
    } else if (matches_any(lexeme, {":"}) &&
               matches_any(previous, {"=", "+", "+=", "(", ",", "limit"})) {
      text += '?';
      ++index;
    } else {
      text +=
          index == 1 && matches_any(lexeme, {"*"}) ? all_columns : format_lexeme(lexeme, statement);
    }
  }
  return text;
}

}  // namespace faultline::workload_file
