#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "server/grammar/syntax.h"
#include "server/grammar/tokens.h"

namespace faultline::server::syntax {

// Recursive descent over a statement's lexemes, with a method for each rule of the grammar. It
// never backtracks, so it takes linear time. All methods throw `RequestError`.
class CqlParser {
 public:
  explicit CqlParser(std::string_view text) : text_(text), lexemes_(split_lexemes(text)) {}

  ParsedStatement parse_statement();

 private:
  // Lexemes: parser.cpp. A `phrase` is keywords and symbols, separated by spaces.
  const Lexeme& peek_token(std::size_t lookahead = 0) const;
  bool is_at(std::string_view word, std::size_t lookahead = 0) const;
  bool accept_tokens(std::string_view phrase);
  void expect_tokens(std::string_view phrase);
  [[noreturn]] void throw_expected(std::string_view expected) const;
  std::string consume_token();
  bool is_at_identifier(std::size_t lookahead = 0) const;
  std::string parse_identifier();
  QualifiedName parse_qualified_name();
  // Parses one or more items with `parse_item()`, delimited by `separator`.
  template <class Item>
  auto parse_separated_list(std::string_view separator, Item parse_item) {
    std::vector<decltype(parse_item())> items;
    do {
      items.push_back(parse_item());
    } while (accept_tokens(separator));
    return items;
  }
  std::vector<std::string> parse_identifiers();
  Ordering parse_ordering();
  DescribeStatement parse_describe();

  // Values and selectors: expressions.cpp.
  TypeName parse_type_name();
  Expression parse_term();
  Expression parse_selector();
  Expression parse_sum();
  Expression parse_product();
  Expression parse_operand();
  Expression parse_primary();
  Expression parse_marker();
  Expression parse_parenthesized();
  Expression parse_braced_literal();
  Expression parse_call();
  Expression parse_column();
  Expression parse_accessor(Expression container);
  std::vector<Expression> parse_expression_list(std::string_view closing_symbol);
  bool is_at_type_hint() const;
  bool is_at_marker() const { return is_at("?") || is_at(":"); }
  void increment_depth();

  // Reads and writes: queries.cpp.
  SelectStatement parse_select();
  Expression parse_integer_or_marker();
  Relation parse_relation();
  void parse_where(std::vector<Relation>& relations);
  ModificationStatement parse_modification();
  void parse_insert(ModificationStatement& statement);
  Assignment parse_assignment();
  void parse_using_clause(UsingClause& attributes, bool with_ttl);
  BatchStatement parse_batch();

  // Schema statements: definitions.cpp.
  SchemaStatement parse_definition();
  void parse_create_table(SchemaStatement& table);
  void parse_alter_columns(SchemaStatement& definition);
  void parse_create_index(SchemaStatement& index);
  ColumnDefinition parse_column_definition();
  PrimaryKey parse_primary_key();
  void parse_properties(SchemaStatement& definition);
  std::string parse_constant();

  std::string_view text_;
  std::vector<Lexeme> lexemes_;
  std::size_t next_index_ = 0;
  int marker_count_ = 0;
  int depth_ = 0;
  bool in_selector_ = false;  // if true, an identifier may be a column reference
};

}  // namespace faultline::server::syntax
