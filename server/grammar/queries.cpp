// The rules for SELECT, INSERT, UPDATE, DELETE and BATCH.

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "server/grammar/parser.h"
#include "server/types/request_error.h"

namespace faultline::server::syntax {
namespace {

using ExpressionKind = Expression::ExpressionKind;

struct OperatorName {
  std::string_view phrase;
  RelationOperator op;
};

constexpr auto operator_names = std::to_array<OperatorName>({
    {"=", RelationOperator::equal},
    {"!=", RelationOperator::not_equal},
    {"<", RelationOperator::less},
    {"<=", RelationOperator::less_or_equal},
    {">", RelationOperator::greater},
    {">=", RelationOperator::greater_or_equal},
    {"contains key", RelationOperator::contains_key},
    {"contains", RelationOperator::contains},
});

// Rejects `assignments` that overwrite a column or field and also modify it in another way.
void check_assignments_compatible(const std::vector<Assignment>& assignments) {
  std::map<std::string, bool> replaced;  // by column
  std::set<std::pair<std::string, std::string>> fields;
  for (const Assignment& assignment : assignments) {
    const Expression& target = assignment.target;
    const std::string& column = (target.parts.empty() ? target : target.parts[0]).text;
    const bool replaces = target.kind == ExpressionKind::column &&
                          assignment.kind == Assignment::AssignmentOperator::set;
    const auto [earlier, is_first] = replaced.emplace(column, replaces);
    const bool repeats =
        target.kind == ExpressionKind::field && !fields.emplace(column, target.text).second;
    if (repeats || (!is_first && (replaces || earlier->second))) {
      throw_request_error(cql::ErrorCode::syntax, "Multiple incompatible setting of column {}",
                          column);
    }
  }
}

}  // namespace

SelectStatement CqlParser::parse_select() {
  SelectStatement select;
  // JSON and DISTINCT are also valid column names.
  const auto accept_modifier = [this](std::string_view word) {
    return !is_at("from", 1) && !is_at(",", 1) && !is_at("as", 1) && accept_tokens(word);
  };
  select.json = accept_modifier("json");
  select.distinct = accept_modifier("distinct");
  if (!accept_tokens("*")) {
    select.items = parse_separated_list(",", [this] {
      return SelectStatement::SelectItem{parse_selector(),
                                         accept_tokens("as") ? parse_identifier() : ""};
    });
  }
  expect_tokens("from");
  select.table = parse_qualified_name();
  if (is_at("where")) parse_where(select.where);
  if (accept_tokens("group by")) {
    select.group_by = parse_identifiers();
    if (is_at("(")) throw_unsupported("functions in GROUP BY");
  }
  if (accept_tokens("order by"))
    select.order_by = parse_separated_list(",", [this] { return parse_ordering(); });
  if (accept_tokens("per partition limit")) select.per_partition_limit = parse_integer_or_marker();
  if (accept_tokens("limit")) select.limit = parse_integer_or_marker();
  select.allow_filtering = accept_tokens("allow filtering");
  return select;
}

Expression CqlParser::parse_integer_or_marker() {
  if (!is_at_marker() && peek_token().kind != LexemeKind::integer) throw_expected("an integer");
  return parse_primary();
}

void CqlParser::parse_where(std::vector<Relation>& relations) {
  expect_tokens("where");
  relations = parse_separated_list("and", [this] { return parse_relation(); });
}

Relation CqlParser::parse_relation() {
  std::size_t parenthesis_count = 0;
  while (is_at("(") && !is_at(",", 2) && !is_at(")", 2)) {
    expect_tokens("(");
    ++parenthesis_count;
  }

  Relation relation;
  if (is_at("token") || is_at("(")) {
    relation.left = accept_tokens("token") ? Expression{ExpressionKind::call, "token"}
                                           : Expression{ExpressionKind::tuple};
    expect_tokens("(");
    relation.left.parts = parse_separated_list(",", [this] { return parse_column(); });
    expect_tokens(")");
  } else {
    if (is_at("expr") && is_at("(", 1)) throw_unsupported("custom index expressions");
    relation.left = parse_accessor(parse_column());
  }

  if (is_at("like")) throw_unsupported("LIKE");
  if (accept_tokens("is not null")) throw_invalid_request("Unsupported restriction: IS NOT NULL");
  if (relation.left.kind != ExpressionKind::call && accept_tokens("in")) {
    relation.op = RelationOperator::in;
    if (is_at_marker()) {
      relation.right = parse_marker();
    } else {
      expect_tokens("(");
      relation.right = {.kind = ExpressionKind::list, .parts = parse_expression_list(")")};
    }
  } else {
    const auto* name = std::ranges::find_if(operator_names, [this](const OperatorName& candidate) {
      return accept_tokens(candidate.phrase);
    });
    if (name == operator_names.end()) throw_expected("an operator");
    relation.op = name->op;
    if (relation.left.kind == ExpressionKind::tuple && !is_at("(") && !is_at_marker())
      throw_expected("a tuple");
    relation.right = parse_term();
  }
  for (; parenthesis_count > 0; --parenthesis_count) expect_tokens(")");
  return relation;
}

ModificationStatement CqlParser::parse_modification() {
  ModificationStatement statement;
  if (accept_tokens("insert")) {
    parse_insert(statement);
    return statement;
  }
  if (accept_tokens("update")) {
    statement.action = ModificationStatement::DmlOperation::update;
    statement.table = parse_qualified_name();
    parse_using_clause(statement.attributes, true);
    expect_tokens("set");
    statement.assignments = parse_separated_list(",", [this] { return parse_assignment(); });
    check_assignments_compatible(statement.assignments);
  } else {
    expect_tokens("delete");
    statement.action = ModificationStatement::DmlOperation::remove;
    if (!is_at("from")) {
      statement.assignments = parse_separated_list(",", [this] {
        return Assignment{parse_accessor(parse_column()), Assignment::AssignmentOperator::remove};
      });
    }
    expect_tokens("from");
    statement.table = parse_qualified_name();
    parse_using_clause(statement.attributes, false);
  }
  parse_where(statement.where);
  if (accept_tokens("if exists")) {
    statement.must_exist = true;
  } else if (accept_tokens("if")) {
    statement.conditions = parse_separated_list("and", [this] {
      if (!is_at_identifier()) throw_expected("a column");
      return parse_relation();
    });
  }
  return statement;
}

void CqlParser::parse_insert(ModificationStatement& statement) {
  expect_tokens("into");
  statement.table = parse_qualified_name();
  if (accept_tokens("json")) {
    if (!is_at_marker() && peek_token().kind != LexemeKind::string) throw_expected("a string");
    statement.json = parse_primary();
    statement.json_default_unset = accept_tokens("default unset");
    if (!statement.json_default_unset) accept_tokens("default null");
  } else {
    expect_tokens("(");
    statement.assignments =
        parse_separated_list(",", [this] { return Assignment{parse_column()}; });
    expect_tokens(")");
    expect_tokens("values");
    expect_tokens("(");
    std::vector<Expression> values = parse_separated_list(",", [this] { return parse_term(); });
    expect_tokens(")");
    if (values.size() != statement.assignments.size())
      throw_invalid_request("Unmatched column names/values");
    for (std::size_t i = 0; i < values.size(); ++i) {
      statement.assignments[i].value = std::move(values[i]);
    }
  }
  if (accept_tokens("if not exists")) statement.must_exist = false;
  parse_using_clause(statement.attributes, true);
}

Assignment CqlParser::parse_assignment() {
  Assignment assignment{parse_accessor(parse_column())};
  const bool is_entire_column = assignment.target.kind == ExpressionKind::column;
  const auto consume_target_column = [&] {
    if (peek_token().text != assignment.target.text) throw_expected("the column that is being set");
    consume_token();
  };
  const auto accept_sign = [&](std::string_view plus, std::string_view minus) {
    if (accept_tokens(plus)) assignment.kind = Assignment::AssignmentOperator::add;
    if (assignment.kind == Assignment::AssignmentOperator::set && accept_tokens(minus)) {
      assignment.kind = Assignment::AssignmentOperator::subtract;
    }
    return assignment.kind != Assignment::AssignmentOperator::set;
  };

  if (!is_entire_column || !accept_sign("+=", "-=")) {
    expect_tokens("=");
    if (is_entire_column && is_at_identifier() && !is_at("(", 1) && !is_at(".", 1)) {
      consume_target_column();
      // In `n = n -1` the minus is part of the number.
      if (peek_token().kind == LexemeKind::integer && peek_token().text.starts_with('-')) {
        assignment.kind = Assignment::AssignmentOperator::add;
      } else if (!accept_sign("+", "-")) {
        throw_expected("'+' or '-'");
      }
    }
  }
  assignment.value = parse_term();
  if (is_entire_column && assignment.kind == Assignment::AssignmentOperator::set &&
      accept_tokens("+")) {
    assignment.kind = Assignment::AssignmentOperator::prepend;
    consume_target_column();
  }
  return assignment;
}

void CqlParser::parse_using_clause(UsingClause& attributes, bool with_ttl) {
  if (!accept_tokens("using")) return;
  do {
    if (with_ttl && accept_tokens("ttl")) {
      attributes.ttl = parse_integer_or_marker();
    } else {
      expect_tokens("timestamp");
      attributes.timestamp = parse_integer_or_marker();
    }
  } while (with_ttl && accept_tokens("and"));
}

BatchStatement CqlParser::parse_batch() {
  BatchStatement batch;
  if (accept_tokens("unlogged")) {
    batch.kind = BatchKind::unlogged;
  } else if (accept_tokens("counter")) {
    batch.kind = BatchKind::counter;
  }
  expect_tokens("batch");
  parse_using_clause(batch.attributes, true);
  while (!accept_tokens("apply batch")) {
    if (!is_at("insert") && !is_at("update") && !is_at("delete")) {
      throw_expected("INSERT, UPDATE, DELETE or APPLY BATCH");
    }
    batch.statements.push_back(parse_modification());
    accept_tokens(";");
  }
  return batch;
}

}  // namespace faultline::server::syntax
