// The rules for CREATE, ALTER and DROP.

#include <array>

#include <absl/strings/numbers.h>

#include "base/text.h"
#include "server/grammar/parser.h"
#include "server/types/request_error.h"

namespace faultline::server::syntax {
namespace {

using DdlOperation = SchemaStatement::DdlOperation;
using ObjectType = SchemaStatement::ObjectType;

constexpr auto unsupported_objects = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"materialized view", "materialized views"},
    {"function", "user-defined functions"},
    {"or replace", "user-defined functions"},
    {"aggregate", "user-defined aggregates"},
    {"trigger", "triggers"},
    {"role", "roles and permissions"},
    {"user", "roles and permissions"},
});

}  // namespace

SchemaStatement CqlParser::parse_definition() {
  SchemaStatement definition;
  const std::string verb = consume_token();
  if (verb == "create") {
    definition.action = DdlOperation::create;
  } else if (verb == "alter") {
    definition.action = DdlOperation::alter;
  } else {
    definition.action = DdlOperation::drop;
  }
  const bool is_create = definition.action == DdlOperation::create;
  for (const auto& [phrase, feature] : unsupported_objects) {
    if (accept_tokens(phrase)) throw_unsupported(feature);
  }
  const bool is_custom = is_create && accept_tokens("custom index");
  if (is_custom || (definition.action != DdlOperation::alter && accept_tokens("index"))) {
    definition.object = ObjectType::index;
  } else if (accept_tokens("keyspace") || accept_tokens("schema")) {
    definition.object = ObjectType::keyspace;
  } else if (accept_tokens("type")) {
    definition.object = ObjectType::type;
  } else if (!accept_tokens("table") && !accept_tokens("columnfamily")) {
    throw_expected("KEYSPACE, TABLE, TYPE or INDEX");
  }
  definition.has_existence_guard = accept_tokens(is_create ? "if not exists" : "if exists");

  if (is_create && definition.object == ObjectType::index) {
    parse_create_index(definition);
    if (is_custom && !definition.index.storage_attached)
      throw_invalid_request("CUSTOM index requires a class");
    return definition;
  }
  const bool is_keyspace = definition.object == ObjectType::keyspace;
  definition.name =
      is_keyspace ? QualifiedName{.keyspace = parse_identifier()} : parse_qualified_name();
  if (definition.action == DdlOperation::drop) return definition;
  if (is_keyspace || (!is_create && definition.object == ObjectType::table && is_at("with"))) {
    parse_properties(definition);
  } else if (is_create) {
    parse_create_table(definition);
  } else {
    parse_alter_columns(definition);
  }
  return definition;
}

// Also parses CREATE TYPE, which has only the list of names and types.
void CqlParser::parse_create_table(SchemaStatement& table) {
  const bool is_table = table.object == ObjectType::table;
  expect_tokens("(");
  do {
    if (is_at(")") && !table.columns.empty()) break;
    if (is_table && accept_tokens("primary key")) {
      table.primary_keys.push_back(parse_primary_key());
      continue;
    }
    table.columns.push_back(parse_column_definition());
    if (is_table && accept_tokens("primary key")) {
      table.primary_keys.push_back({.partition = {table.columns.back().name}});
    }
  } while (accept_tokens(","));
  expect_tokens(")");
  if (is_table && is_at("with")) parse_properties(table);
}

ColumnDefinition CqlParser::parse_column_definition() {
  ColumnDefinition column{parse_identifier(), parse_type_name(), accept_tokens("static")};
  if (is_at("masked")) throw_unsupported("data masking");
  return column;
}

PrimaryKey CqlParser::parse_primary_key() {
  PrimaryKey key;
  expect_tokens("(");
  if (accept_tokens("(")) {
    key.partition = parse_identifiers();
    expect_tokens(")");
  } else {
    key.partition = {parse_identifier()};
  }
  if (accept_tokens(",")) key.clustering = parse_identifiers();
  expect_tokens(")");
  return key;
}

void CqlParser::parse_alter_columns(SchemaStatement& definition) {
  if (accept_tokens("add")) {
    definition.has_column_existence_guard = accept_tokens("if not exists");
    const bool is_parenthesized = accept_tokens("(");
    definition.columns = parse_separated_list(",", [this] { return parse_column_definition(); });
    if (is_parenthesized) expect_tokens(")");
  } else if (definition.object == ObjectType::table && accept_tokens("drop")) {
    if (is_at("compact") && is_at("storage", 1)) throw_unsupported("COMPACT STORAGE");
    definition.has_column_existence_guard = accept_tokens("if exists");
    const bool is_parenthesized = accept_tokens("(");
    definition.dropped_columns = parse_identifiers();
    if (is_parenthesized) expect_tokens(")");
    if (accept_tokens("using timestamp")) {
      std::int64_t timestamp = 0;
      if (peek_token().kind != LexemeKind::integer ||
          !absl::SimpleAtoi(peek_token().text, &timestamp))
        throw_expected("an integer");
      consume_token();
      definition.dropped_at = timestamp;
    }
  } else if (accept_tokens("rename")) {
    definition.has_column_existence_guard = accept_tokens("if exists");
    definition.renames = parse_separated_list("and", [this] {
      std::string from = parse_identifier();
      expect_tokens("to");
      return std::pair(std::move(from), parse_identifier());
    });
  } else if (accept_tokens("alter")) {
    if (is_at("type", 1)) throw_invalid_request("Altering column types is no longer supported");
    throw_unsupported("data masking");
  } else {
    throw_expected("ADD, DROP, RENAME or WITH");
  }
}

void CqlParser::parse_create_index(SchemaStatement& index) {
  if (!is_at("on")) index.index.name = parse_identifier();
  expect_tokens("on");
  index.name = parse_qualified_name();
  expect_tokens("(");
  const bool has_target =
      (is_at("keys") || is_at("values") || is_at("entries") || is_at("full")) && is_at("(", 1);
  if (has_target) {
    index.index.target = consume_token();
    expect_tokens("(");
  }
  index.index.column = parse_identifier();
  if (has_target) expect_tokens(")");
  if (is_at(",")) throw_invalid_request("Only CUSTOM indexes support multiple columns");
  expect_tokens(")");
  if (accept_tokens("using")) {
    if (peek_token().kind != LexemeKind::string) throw_expected("a string");
    const std::string kind = consume_token();
    index.index.storage_attached =
        to_lower(kind) == "sai" || to_lower(kind).ends_with("storageattachedindex");
    if (!index.index.storage_attached && to_lower(kind) != "legacy_local_table") {
      throw_unsupported("the index class " + kind);
    }
  }
  if (!is_at("with")) return;
  parse_properties(index);
  for (const auto& [name, property] : index.properties) {
    if (name != "options" || !property.is_map) {
      throw_request_error(cql::ErrorCode::syntax,
                          "An index has only the property OPTIONS = {{...}}, got '{}'", name);
    }
    if (!index.index.storage_attached)
      throw_invalid_request("Cannot specify options for a non-CUSTOM index");
    index.index.options = property.map;
  }
}

void CqlParser::parse_properties(SchemaStatement& definition) {
  expect_tokens("with");
  do {
    if (accept_tokens("compact storage")) throw_unsupported("COMPACT STORAGE");
    if (definition.action == DdlOperation::create && accept_tokens("clustering order by (")) {
      definition.clustering_order = parse_separated_list(",", [this] {
        if (!is_at("asc", 1) && !is_at("desc", 1)) throw_expected("a column with ASC or DESC");
        return parse_ordering();
      });
      expect_tokens(")");
      continue;
    }
    const auto [entry, added] = definition.properties.try_emplace(parse_identifier());
    if (!added)
      throw_request_error(cql::ErrorCode::syntax, "Multiple definitions for '{}'", entry->first);
    expect_tokens("=");
    Property& property = entry->second;
    property.is_map = accept_tokens("{");
    if (!property.is_map) property.text = is_at_identifier() ? consume_token() : parse_constant();
    while (property.is_map && !accept_tokens("}")) {
      if (!property.map.empty()) expect_tokens(",");
      const std::string key = parse_constant();
      expect_tokens(":");
      if (!property.map.emplace(key, parse_constant()).second) {
        throw_request_error(cql::ErrorCode::syntax, "Multiple definitions for '{}'", key);
      }
    }
  } while (accept_tokens("and"));
}

std::string CqlParser::parse_constant() {
  const LexemeKind kind = peek_token().kind;
  const bool is_literal = kind >= LexemeKind::string && kind <= LexemeKind::duration;
  if (!is_literal && !is_at("true") && !is_at("false")) throw_expected("a constant");
  return consume_token();
}

}  // namespace faultline::server::syntax
