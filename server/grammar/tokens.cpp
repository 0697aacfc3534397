#include "server/grammar/tokens.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "server/types/request_error.h"

namespace faultline::server {
namespace {

// Far above the size of realistic statements; bounds the memory used by a syntax tree.
constexpr std::size_t max_lexeme_count = 1'000'000;

constexpr auto reserved_words = std::to_array<std::string_view>(
    {"add",      "allow",    "alter",    "and",          "apply",    "asc",    "authorize",
     "batch",    "begin",    "by",       "columnfamily", "create",   "delete", "desc",
     "describe", "drop",     "entries",  "execute",      "false",    "from",   "full",
     "grant",    "if",       "in",       "index",        "infinity", "insert", "into",
     "is",       "keyspace", "limit",    "materialized", "modify",   "nan",    "norecursive",
     "not",      "null",     "of",       "on",           "or",       "order",  "primary",
     "rename",   "revoke",   "schema",   "select",       "set",      "table",  "to",
     "token",    "true",     "truncate", "unlogged",     "update",   "use",    "using",
     "view",     "where",    "with"});
static_assert(std::ranges::is_sorted(reserved_words));

}  // namespace

std::vector<Lexeme> split_lexemes(std::string_view statement) {
  std::vector<Lexeme> lexemes;
  lexemes.push_back(cql::read_lexeme(statement, 0));
  while (lexemes.back().kind != LexemeKind::end) {
    const Lexeme& last = lexemes.back();
    if (last.kind == LexemeKind::invalid) {
      throw_syntax_error(statement, last.offset,
                         "unexpected character, or an unclosed quote or comment");
    }
    if (lexemes.size() > max_lexeme_count) {
      throw_invalid_request("A statement may have {} tokens", max_lexeme_count);
    }
    lexemes.push_back(cql::read_lexeme(statement, last.offset + last.length));
  }
  return lexemes;
}

void throw_syntax_error(std::string_view statement, std::size_t offset, std::string_view problem) {
  const std::string_view before = statement.substr(0, offset);
  throw_request_error(cql::ErrorCode::syntax, "line {}:{} {}", std::ranges::count(before, '\n') + 1,
                      offset - (before.rfind('\n') + 1), problem);
}

bool is_reserved(std::string_view word) { return std::ranges::binary_search(reserved_words, word); }

std::string quote_identifier(std::string_view name) {
  const bool is_plain =
      !name.empty() && name[0] >= 'a' && !is_reserved(name) &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == name.npos;
  return is_plain ? std::string(name) : quote_string(name, '"');
}

}  // namespace faultline::server
