#include "workloads/custom/table_copy.h"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/names.h"
#include "base/text.h"
#include "server/grammar/tokens.h"
#include "workloads/table_options.h"

namespace faultline::workload_file {
namespace {

using server::Lexeme;
using server::LexemeKind;
using server::quote_identifier;
using server::syntax::SchemaStatement;

bool is_symbol(const Lexeme& lexeme, std::string_view text) {
  return lexeme.kind == LexemeKind::symbol && lexeme.text == text;
}

bool is_word(const Lexeme& lexeme, std::string_view text) {
  return lexeme.kind == LexemeKind::word && lexeme.text == text;
}

// Reduces `vector<...>` to the unknown type name `vector`, which is then replaced by a blob.
std::string remove_vector_parameters(std::string_view description) {
  std::string text(description);
  const std::vector<Lexeme> lexemes = server::split_lexemes(description);
  for (std::size_t index = 1; index < lexemes.size(); ++index) {
    if (lexemes[index - 1].text != "vector" || !is_symbol(lexemes[index], "<")) continue;
    const std::size_t start_offset = lexemes[index].offset;
    for (int depth = 1; depth > 0 && index + 1 < lexemes.size();) {
      ++index;
      if (is_symbol(lexemes[index], "<")) ++depth;
      if (is_symbol(lexemes[index], ">")) --depth;
    }
    const std::size_t size = lexemes[index].offset + 1 - start_offset;
    text.replace(start_offset, size, size, ' ');
  }
  return text;
}

// Replaces each `MASKED WITH DEFAULT` and `MASKED WITH function(...)` of a column with spaces.
std::string remove_column_masks(std::string_view description) {
  std::string text(description);
  const std::vector<Lexeme> lexemes = server::split_lexemes(description);
  int depth = 0;  // of parentheses
  std::size_t mask_offset = std::string::npos;
  for (std::size_t index = 0; index + 1 < lexemes.size(); ++index) {
    const Lexeme& lexeme = lexemes[index];
    if (depth == 1 && mask_offset != std::string::npos &&
        (is_symbol(lexeme, ",") || is_symbol(lexeme, ")") || is_word(lexeme, "primary"))) {
      const std::size_t size = lexeme.offset - mask_offset;
      text.replace(mask_offset, size, size, ' ');
      mask_offset = std::string::npos;
    }
    if (depth == 1 && is_word(lexeme, "masked") && is_word(lexemes[index + 1], "with"))
      mask_offset = lexeme.offset;
    if (is_symbol(lexeme, "(")) ++depth;
    if (is_symbol(lexeme, ")")) --depth;
  }
  return text;
}

// DESCRIBE also prints a table's indexes and views.
SchemaStatement parse_table_definition(std::string_view description,
                                       std::vector<std::string>& omitted_features) {
  const std::string unmasked = remove_column_masks(description);
  if (unmasked != description) omitted_features.emplace_back("column masks");
  const std::string text = remove_vector_parameters(unmasked);
  const std::vector<Lexeme> lexemes = server::split_lexemes(text);
  std::vector<SchemaStatement> tables;
  bool has_dependents = false;
  for (auto first = lexemes.begin(); first + 1 < lexemes.end();) {
    const auto end = std::find_if(first, lexemes.end() - 1,
                                  [](const Lexeme& lexeme) { return is_symbol(lexeme, ";"); });
    const std::string object = first->text == "create" ? first[1].text : "";
    if (object == "table" || object == "columnfamily") {
      const std::string statement = text.substr(first->offset, end->offset - first->offset);
      tables.push_back(std::get<SchemaStatement>(server::syntax::parse_cql(statement).body));
    }
    has_dependents |= object == "index" || object == "custom" || object == "materialized";
    first = end + 1;
  }
  if (tables.size() != 1)
    throw InputError(fmt::format("expected one CREATE TABLE, found {}", tables.size()));
  if (tables[0].primary_keys.size() != 1) throw InputError("the table needs one PRIMARY KEY");
  if (has_dependents) omitted_features.emplace_back("indexes and views");
  return tables[0];
}

// A table name has at most 48 characters, and the prefix in a shared keyspace takes 19.
std::string make_copy_name(const std::string& original_name) {
  std::string name = "copy_of_" + to_lower(original_name.substr(0, 20));
  std::ranges::replace_if(
      name, [](unsigned char character) { return std::isalnum(character) == 0; }, '_');
  return name;
}

std::string format_name_list(std::vector<std::string> names) {
  for (std::string& name : names) name = quote_identifier(name);
  return join_text(names, ", ");
}

void copy_options(const SchemaStatement& table, TableCopy& copy) {
  for (const auto& [name, property] : table.properties) {
    if (name == "default_time_to_live" || !is_table_option(name)) {
      const bool affects_results = (name == "default_time_to_live" && property.text != "0") ||
                                   (name == "cdc" && to_lower(property.text) != "false") ||
                                   name == "tombstone_gc";
      if (affects_results) copy.omitted_features.push_back(name);
      continue;
    }
    copy.options.merge(parse_set_flags({name + "=" + format_option_value(property)}).table);
  }
  std::vector<std::string> order;
  for (const auto& [column, descending] : table.clustering_order)
    order.push_back(quote_identifier(column) + (descending ? " DESC" : " ASC"));
  if (!order.empty())
    copy.clustering_order = "CLUSTERING ORDER BY (" + join_text(order, ", ") + ")";
}

}  // namespace

std::string format_option_value(const server::Property& property) {
  if (!property.is_map) return property.text;
  std::vector<std::string> entries;
  for (const auto& [key, value] : property.map)
    entries.push_back(quote_string(key) + ": " + quote_string(value));
  return "{" + join_text(entries, ", ") + "}";
}

TableCopy::TableCopy(std::string_view description) {
  const SchemaStatement table = parse_table_definition(description, omitted_features);
  original_name = table.name;
  name = make_copy_name(original_name.name);
  key = table.primary_keys[0];
  std::vector<std::string> key_names = key.partition;
  key_names.insert(key_names.end(), key.clustering.begin(), key.clustering.end());

  create_statement = fmt::format("CREATE TABLE {} (", name);
  for (const server::syntax::ColumnDefinition& definition : table.columns) {
    const Column& added =
        columns.emplace_back(Column{definition.name, resolve_column_type(definition.type),
                                    definition.is_static, contains(key_names, definition.name)});
    create_statement += fmt::format("{} {}{}, ", quote_identifier(added.name), added.type.cql,
                                    added.is_static ? " static" : "");
    if (added.type.has_substitute)
      omitted_features.push_back(
          fmt::format("the type of {} (it is {})", added.name, added.type.cql));
  }
  for (const std::string& part : key_names) get_column(part);
  create_statement +=
      fmt::format("PRIMARY KEY (({}){}{}))", format_name_list(key.partition),
                  key.clustering.empty() ? "" : ", ", format_name_list(key.clustering));
  copy_options(table, *this);
}

const TableCopy::Column& TableCopy::get_column(const std::string& column_name) const {
  const auto found = std::ranges::find(columns, column_name, &Column::name);
  if (found == columns.end())
    throw InputError(format_unknown_name_error("column", column_name, get_names(columns)));
  return *found;
}

}  // namespace faultline::workload_file
