// The rules for types, values and selectors.

#include <utility>

#include "server/grammar/parser.h"
#include "server/types/request_error.h"

namespace faultline::server::syntax {
namespace {

using ExpressionKind = Expression::ExpressionKind;

constexpr int max_depth = 100;

std::optional<ExpressionKind> get_literal_kind(LexemeKind lexeme) {
  switch (lexeme) {
    case LexemeKind::string:
      return ExpressionKind::string;
    case LexemeKind::integer:
      return ExpressionKind::integer;
    case LexemeKind::floating:
      return ExpressionKind::floating;
    case LexemeKind::uuid:
      return ExpressionKind::uuid;
    case LexemeKind::blob:
      return ExpressionKind::blob;
    case LexemeKind::duration:
      return ExpressionKind::duration;
    default:
      return std::nullopt;
  }
}

template <class... Parts>
Expression make_expression(ExpressionKind kind, std::string text, Parts... parts) {
  Expression combined{kind, std::move(text)};
  (combined.parts.push_back(std::move(parts)), ...);
  return combined;
}

}  // namespace

// Callers restore `depth_` when their subtree is complete.
void CqlParser::increment_depth() {
  ++depth_;
  if (depth_ > max_depth) {
    throw_syntax_error(text_, peek_token().offset,
                       fmt::format("nested more than {} deep", max_depth));
  }
}

TypeName CqlParser::parse_type_name() {
  if (peek_token().kind == LexemeKind::string) throw_unsupported("custom types");
  if (is_at("vector") && is_at("<", 1)) throw_unsupported("vector types");
  TypeName type{is_at("set") ? QualifiedName{.name = consume_token()} : parse_qualified_name()};
  const std::string& name = type.name.name;
  if (name != "list" && name != "set" && name != "map" && name != "tuple" && name != "frozen") {
    return type;
  }
  expect_tokens("<");
  increment_depth();
  type.parameters = parse_separated_list(",", [this] { return parse_type_name(); });
  --depth_;
  const std::size_t expected_count = name == "map" ? 2 : 1;
  if (name != "tuple" && type.parameters.size() != expected_count) {
    throw_expected(fmt::format("{} type(s) for a {}", expected_count, name));
  }
  expect_tokens(">");
  return type;
}

Expression CqlParser::parse_term() {
  const bool saved = std::exchange(in_selector_, false);
  Expression value = parse_sum();
  in_selector_ = saved;
  return value;
}

Expression CqlParser::parse_selector() {
  in_selector_ = true;
  Expression value = parse_sum();
  in_selector_ = false;
  return value;
}

Expression CqlParser::parse_sum() {
  const int saved = depth_;
  increment_depth();
  Expression left = parse_product();
  // In `l = [1] + l`, the trailing `+ l` is left for `parse_assignment`.
  while ((is_at("+") || is_at("-")) && (in_selector_ || !is_at_identifier(1) || is_at("(", 2))) {
    increment_depth();
    std::string symbol = consume_token();
    left = make_expression(ExpressionKind::operation, std::move(symbol), std::move(left),
                           parse_product());
  }
  depth_ = saved;
  return left;
}

Expression CqlParser::parse_product() {
  const int saved = depth_;
  Expression left = parse_operand();
  while (is_at("*") || is_at("/") || is_at("%")) {
    increment_depth();
    std::string symbol = consume_token();
    left = make_expression(ExpressionKind::operation, std::move(symbol), std::move(left),
                           parse_operand());
  }
  depth_ = saved;
  return left;
}

Expression CqlParser::parse_operand() {
  if (accept_tokens("- nan")) return {ExpressionKind::floating, "NaN"};
  if (accept_tokens("- infinity")) return {ExpressionKind::floating, "-Infinity"};
  const bool negated = accept_tokens("-");
  Expression value = parse_primary();
  while (in_selector_ && (is_at(".") || is_at("["))) {
    increment_depth();
    value = parse_accessor(std::move(value));
  }
  return negated ? make_expression(ExpressionKind::operation, "-", std::move(value))
                 : std::move(value);
}

Expression CqlParser::parse_primary() {
  if (const std::optional<ExpressionKind> kind = get_literal_kind(peek_token().kind))
    return {*kind, consume_token()};
  if (accept_tokens("null")) return {ExpressionKind::null, "NULL"};
  if (accept_tokens("nan")) return {ExpressionKind::floating, "NaN"};
  if (accept_tokens("infinity")) return {ExpressionKind::floating, "Infinity"};
  if (is_at("true") || is_at("false")) return {ExpressionKind::boolean, consume_token()};
  if (is_at_marker()) return parse_marker();
  if (accept_tokens("["))
    return {.kind = ExpressionKind::list, .parts = parse_expression_list("]")};
  if (accept_tokens("{")) return parse_braced_literal();
  if (accept_tokens("(")) return parse_parenthesized();
  if ((is_at_identifier() || is_at("token")) && (is_at("(", 1) || (is_at(".", 1) && is_at("(", 3))))
    return parse_call();
  if (!in_selector_) throw_expected("a value");
  return parse_column();
}

Expression CqlParser::parse_marker() {
  Expression marker{.kind = ExpressionKind::marker, .marker = marker_count_++};
  if (consume_token() == ":") marker.text = parse_identifier();
  return marker;
}

std::vector<Expression> CqlParser::parse_expression_list(std::string_view closing_symbol) {
  if (accept_tokens(closing_symbol)) return {};
  std::vector<Expression> values = parse_separated_list(",", [this] { return parse_sum(); });
  expect_tokens(closing_symbol);
  return values;
}

// After an opening parenthesis, distinguishes `(int) 1` from `(a) + 1` and `(now())`.
bool CqlParser::is_at_type_hint() const {
  if (is_at("<", 1)) return peek_token().kind == LexemeKind::word;
  if (!is_at_identifier() || !is_at(")", 1)) return false;
  if (!in_selector_ || cql::find_scalar_type(peek_token().text)) return true;
  return is_at("{", 2) || is_at("?", 2);
}

Expression CqlParser::parse_parenthesized() {
  if (!is_at_type_hint()) {
    if (is_at(")")) throw_expected("a value");
    return {.kind = ExpressionKind::tuple, .parts = parse_expression_list(")")};
  }
  TypeName type = parse_type_name();
  expect_tokens(")");
  increment_depth();
  Expression hint = make_expression(ExpressionKind::type_hint, "", parse_operand());
  hint.type.push_back(std::move(type));
  return hint;
}

Expression CqlParser::parse_braced_literal() {
  Expression value{ExpressionKind::set};
  if (accept_tokens("}")) return value;
  if (is_at_identifier() && is_at(":", 1)) value.kind = ExpressionKind::udt_literal;
  do {
    value.parts.push_back(value.kind == ExpressionKind::udt_literal ? parse_column() : parse_sum());
    if (value.kind == ExpressionKind::set && value.parts.size() == 1 && is_at(":"))
      value.kind = ExpressionKind::map;
    if (value.kind == ExpressionKind::set) continue;
    expect_tokens(":");
    value.parts.push_back(parse_sum());
  } while (accept_tokens(","));
  expect_tokens("}");
  return value;
}

Expression CqlParser::parse_call() {
  if (is_at(".", 1) && !accept_tokens("system .")) throw_unsupported("user-defined functions");
  Expression call{ExpressionKind::call, consume_token()};
  expect_tokens("(");
  if (call.text == "cast") {
    call = make_expression(ExpressionKind::cast, "", parse_sum());
    expect_tokens("as");
    call.type.push_back(parse_type_name());
    expect_tokens(")");
  } else if (call.text != "count" || !in_selector_ || !accept_tokens("* )")) {
    call.parts = parse_expression_list(")");
  }
  return call;
}

Expression CqlParser::parse_column() { return {ExpressionKind::column, parse_identifier()}; }

// Parses `.field` or `[key]` after `container`. Returns `container` if neither follows.
Expression CqlParser::parse_accessor(Expression container) {
  if (accept_tokens("."))
    return make_expression(ExpressionKind::field, parse_identifier(), std::move(container));
  if (!accept_tokens("[")) return container;
  if (is_at("..")) throw_unsupported("slices of collections");
  Expression element =
      make_expression(ExpressionKind::element, "", std::move(container), parse_term());
  if (is_at("..")) throw_unsupported("slices of collections");
  expect_tokens("]");
  return element;
}

}  // namespace faultline::server::syntax
