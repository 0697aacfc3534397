#include "workloads/table_options.h"

#include <algorithm>
#include <array>
#include <optional>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/names.h"
#include "base/text.h"
#include "cql/lexer.h"
#include "server/schema/options.h"
#include "server/types/request_error.h"

namespace faultline {
namespace {

std::string_view strip_quotes(std::string_view text) {
  text = trim_whitespace(text);
  const bool is_quoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '\'' || text[0] == '"');
  return is_quoted ? text.substr(1, text.size() - 2) : text;
}

std::string format_text_literal(std::string_view text) { return quote_string(strip_quotes(text)); }

std::string format_integer_literal(std::string_view text) {
  return std::to_string(parse_integer(text, 0, INT32_MAX));
}

std::string format_fraction_literal(std::string_view text) {
  return fmt::format("{:f}", parse_number(text, 0, 1));
}

// Splits at commas outside quotes; the comma in 'T4, L10' is kept.
std::vector<std::string> split_map_entries(std::string_view text) {
  std::vector<std::string> entries;
  std::size_t begin = 0;
  const auto add_entry = [&](std::size_t end) {
    const std::string_view entry = trim_whitespace(text.substr(begin, end - begin));
    if (!entry.empty()) entries.emplace_back(entry);
    begin = end + 1;
  };
  for (const cql::Lexeme& lexeme : cql::tokenize_cql(text)) {
    if (lexeme.kind == cql::LexemeKind::symbol && lexeme.text == ",") add_entry(lexeme.offset);
  }
  add_entry(text.size());
  return entries;
}

// A value without braces is the map's `class`.
server::TextMap parse_map(std::string_view text) {
  if (!text.starts_with('{') || !text.ends_with('}'))
    return {{"class", std::string(strip_quotes(text))}};
  server::TextMap map;
  for (const std::string& entry : split_map_entries(text.substr(1, text.size() - 2))) {
    const std::size_t colon = entry.find(':');
    if (colon == std::string::npos) {
      throw InputError(fmt::format("'{}' is not a 'key': 'value' pair", entry));
    }
    map[std::string(strip_quotes(entry.substr(0, colon)))] = strip_quotes(entry.substr(colon + 1));
  }
  return map;
}

std::string format_map_literal(std::string_view text) {
  std::vector<std::string> entries;
  for (const auto& [key, value] : parse_map(text)) {
    entries.push_back(quote_string(key) + ": " + quote_string(value));
  }
  return "{" + join_text(entries, ", ") + "}";
}

std::string format_read_repair_literal(std::string_view text) {
  const std::string mode = to_upper(text);
  if (mode == "BLOCKING" || mode == "NONE") return format_text_literal(mode);
  throw InputError(format_unknown_name_error("mode", text, {"BLOCKING", "NONE"}));
}

std::string format_zero_ttl_literal(std::string_view text) {
  if (format_integer_literal(text) == "0") return "0";
  throw InputError(
      fmt::format("expected 0, got {}; expired cells would be reported as lost writes", text));
}

struct TableOption {
  std::string_view name;
  std::string (*format_literal)(std::string_view value);
};

constexpr auto table_options = std::to_array<TableOption>({
    {"additional_write_policy", format_text_literal},
    {"bloom_filter_fp_chance", format_fraction_literal},
    {"caching", format_map_literal},
    {"compaction", format_map_literal},
    {"compression", format_map_literal},
    {"crc_check_chance", format_fraction_literal},
    {"default_time_to_live", format_zero_ttl_literal},
    {"gc_grace_seconds", format_integer_literal},
    {"max_index_interval", format_integer_literal},
    {"memtable_flush_period_in_ms", format_integer_literal},
    {"min_index_interval", format_integer_literal},
    {"read_repair", format_read_repair_literal},
    {"speculative_retry", format_text_literal},
});

const server::TableOptionSpec& get_known_option(const std::string& name) {
  return find_by_name(server::get_table_option_specs(), "table option", name);
}

// Returns the value as system_schema stores it, or nullopt if the bundled server rejects it.
std::optional<server::Property> normalize_option(const std::string& name, std::string_view text) {
  server::Property value{.is_map = get_known_option(name).default_value.is_map};
  if (value.is_map) {
    value.map = parse_map(text);
  } else {
    value.text = strip_quotes(text);
  }
  try {
    return server::canonicalize_options({{name, value}}).at(name);
  } catch (const server::RequestError&) {
    return std::nullopt;
  }
}

bool equals_default(const std::string& name, const server::Property& value) {
  const server::TableOptionSpec& option = get_known_option(name);
  if (option.type == cql::TypeId::float64) {
    return parse_number(value.text, 0, 1) == parse_number(option.default_value.text, 0, 1);
  }
  return value.text == option.default_value.text && value.map == option.default_value.map;
}

}  // namespace

SettingOverrides parse_set_flags(const std::vector<std::string>& assignments) {
  SettingOverrides flags;
  for (const std::string_view assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string_view::npos || equals == 0) {
      throw InputError(fmt::format("'{}' is not KEY=VALUE", assignment));
    }
    std::string key = to_lower(trim_whitespace(assignment.substr(0, equals)));
    std::ranges::replace(key, '-', '_');
    const std::string_view value = strip_quotes(assignment.substr(equals + 1));

    const auto* option = std::ranges::find(table_options, key, &TableOption::name);
    if (option == table_options.end()) {
      // No cassandra.yaml key is this similar to a table option, so `key` is a typo.
      if (const auto suggestion = find_nearest_name(key, get_names(table_options));
          suggestion && key.size() <= suggestion->size() + 2) {
        throw InputError(format_unknown_name_error("setting", key, {*suggestion}));
      }
      if (key == "only_purge_repaired_tombstones") {
        throw InputError(
            fmt::format("{0} is a sub-option of compaction: compaction={{'class': "
                        "'SizeTieredCompactionStrategy', '{0}': 'true'}}",
                        key));
      }
      flags.node[key] = value;
      continue;
    }
    try {
      option->format_literal(value);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", key, error.what()));
    }
    flags.table[key] = value;
  }
  return flags;
}

bool is_table_option(std::string_view name) {
  return contains(table_options, name, &TableOption::name);
}

bool is_stock_option(const std::string& name, const std::string& text) {
  const std::optional<server::Property> value = normalize_option(name, text);
  return value && equals_default(name, *value);
}

bool is_ignored_by_bundled_server(const std::string& name, const std::string& text) {
  if (name == "gc_grace_seconds" || name == "read_repair" || name == "speculative_retry") {
    return false;
  }
  std::optional<server::Property> value = normalize_option(name, text);
  if (!value) return false;  // CREATE TABLE fails, with the reason
  if (name == "compaction") {
    value->map.erase("enabled");
    value->map.erase("only_purge_repaired_tombstones");
    value->map["min_threshold"] = get_known_option(name).default_value.map.at("min_threshold");
  }
  return !equals_default(name, *value);
}

std::string format_table_options(const Settings& options) {
  std::vector<std::string> clauses;
  for (const auto& [name, value] : options) {
    clauses.push_back(name + " = " +
                      find_by_name(table_options, "table option", name).format_literal(value));
  }
  return join_text(clauses, " AND ");
}

}  // namespace faultline
