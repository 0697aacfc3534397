#include "server/grammar/parser.h"

#include <algorithm>

#include "base/text.h"
#include "server/types/request_error.h"

namespace faultline::server::syntax {

ParsedStatement parse_cql(std::string_view text) { return CqlParser(text).parse_statement(); }

ParsedStatement CqlParser::parse_statement() {
  ParsedStatement statement;
  if (accept_tokens("select")) {
    statement.body = parse_select();
  } else if (is_at("insert") || is_at("update") || is_at("delete")) {
    statement.body = parse_modification();
  } else if (accept_tokens("begin")) {
    statement.body = parse_batch();
  } else if (is_at("create") || is_at("alter") || is_at("drop")) {
    statement.body = parse_definition();
  } else if (accept_tokens("use")) {
    statement.body = UseStatement{parse_identifier()};
  } else if (accept_tokens("truncate")) {
    if (!accept_tokens("table")) accept_tokens("columnfamily");
    statement.body = TruncateStatement{parse_qualified_name()};
  } else if (accept_tokens("describe") || accept_tokens("desc")) {
    statement.body = parse_describe();
  } else if (is_at("grant") || is_at("revoke") || is_at("list")) {
    throw_unsupported("roles and permissions");
  } else {
    throw_expected("a statement");
  }
  while (is_at(";")) consume_token();
  if (peek_token().kind != LexemeKind::end) throw_expected("the end of the statement");
  statement.marker_count = marker_count_;
  return statement;
}

DescribeStatement CqlParser::parse_describe() {
  DescribeStatement describe;
  if (!accept_tokens("full")) accept_tokens("only");
  for (const std::string_view object_type :
       {"cluster", "schema", "keyspaces", "keyspace", "tables", "table", "columnfamily", "types",
        "type", "index", "functions", "aggregates"}) {
    if (describe.object_type.empty() && accept_tokens(object_type))
      describe.object_type = object_type;
  }
  if (is_at_identifier() || describe.object_type.empty()) describe.name = parse_qualified_name();
  if (accept_tokens("with internals")) throw_unsupported("DESCRIBE WITH INTERNALS");
  return describe;
}

const Lexeme& CqlParser::peek_token(std::size_t lookahead) const {
  return lexemes_[std::min(next_index_ + lookahead, lexemes_.size() - 1)];
}

bool CqlParser::is_at(std::string_view word, std::size_t lookahead) const {
  const Lexeme& lexeme = peek_token(lookahead);
  return (lexeme.kind == LexemeKind::word || lexeme.kind == LexemeKind::symbol) &&
         lexeme.text == word;
}

bool CqlParser::accept_tokens(std::string_view phrase) {
  std::size_t token_count = 0;
  for (std::size_t start = 0; start <= phrase.size(); ++token_count) {
    const std::size_t end = std::min(phrase.find(' ', start), phrase.size());
    if (!is_at(phrase.substr(start, end - start), token_count)) return false;
    start = end + 1;
  }
  next_index_ += token_count;
  return true;
}

void CqlParser::expect_tokens(std::string_view phrase) {
  if (!accept_tokens(phrase)) throw_expected("'" + to_upper(phrase) + "'");
}

void CqlParser::throw_expected(std::string_view expected) const {
  constexpr std::size_t max_token_length = 60;
  const Lexeme& found = peek_token();
  std::string description = "the end";
  if (found.kind != LexemeKind::end) {
    description = found.text.size() > max_token_length ? "a long token" : "'" + found.text + "'";
  }
  throw_syntax_error(text_, found.offset,
                     fmt::format("expected {}, but found {}", expected, description));
}

std::string CqlParser::consume_token() { return lexemes_[next_index_++].text; }

bool CqlParser::is_at_identifier(std::size_t lookahead) const {
  const Lexeme& lexeme = peek_token(lookahead);
  if (lexeme.kind == LexemeKind::quoted_name) return !lexeme.text.empty();
  return lexeme.kind == LexemeKind::word && !is_reserved(lexeme.text);
}

std::string CqlParser::parse_identifier() {
  if (!is_at_identifier()) throw_expected("a name");
  return consume_token();
}

QualifiedName CqlParser::parse_qualified_name() {
  std::string first = parse_identifier();
  if (!accept_tokens(".")) return {.name = std::move(first)};
  return {std::move(first), parse_identifier()};
}

std::vector<std::string> CqlParser::parse_identifiers() {
  return parse_separated_list(",", [this] { return parse_identifier(); });
}

Ordering CqlParser::parse_ordering() {
  Ordering ordering{parse_identifier(), accept_tokens("desc")};
  if (accept_tokens("ann of")) throw_unsupported("vector search");
  if (!ordering.descending) accept_tokens("asc");
  return ordering;
}

}  // namespace faultline::server::syntax
