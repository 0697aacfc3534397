#include "workloads/table_names.h"

#include "base/contains.h"
#include "base/text.h"
#include "cql/lexer.h"

namespace faultline {

std::vector<std::string> get_created_names(const std::vector<std::string>& schema) {
  const std::vector<std::string> keywords =
      split_text("create custom materialized table view index type if not exists", ' ');
  std::vector<std::string> names;
  for (const std::string& statement : schema) {
    for (const cql::Lexeme& lexeme : cql::tokenize_cql(statement)) {
      if (lexeme.kind != cql::LexemeKind::word || contains(keywords, lexeme.text)) continue;
      if (lexeme.text != "on") names.push_back(lexeme.text);  // else an index that has no name
      break;
    }
  }
  return names;
}

std::string add_name_prefix(const std::string& statement, const std::vector<std::string>& names,
                            const std::string& prefix) {
  std::string result;
  std::size_t copied_length = 0;
  for (const cql::Lexeme& lexeme : cql::tokenize_cql(statement)) {
    if (lexeme.kind != cql::LexemeKind::word || !contains(names, lexeme.text)) continue;
    result.append(statement, copied_length, lexeme.offset - copied_length).append(prefix);
    copied_length = lexeme.offset;
  }
  result.append(statement, copied_length);
  return result;
}

}  // namespace faultline
