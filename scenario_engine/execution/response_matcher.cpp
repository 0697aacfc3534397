#include "scenario_engine/execution/response_matcher.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/names.h"
#include "base/text.h"
#include "cql/value_text.h"

namespace faultline::scenario {
namespace {

using cql::TypeId;
using cql::ValueView;
using TomlType = TomlValue::TomlType;

constexpr std::string_view applied_column = "[applied]";

bool is_scalar(const cql::Type& type) { return type.id < TypeId::list; }

// TOML has no null, so `{}` represents it where a value cannot be omitted.
bool is_null(const TomlValue& value) { return value.is_table() && value.items.empty(); }

TomlValue make_scalar_literal(TypeId type, std::string_view bytes) {
  std::string text = cql::format_scalar(type, bytes);
  const bool is_integer = type == TypeId::tinyint || type == TypeId::smallint ||
                          type == TypeId::int32 || type == TypeId::bigint ||
                          type == TypeId::counter || (type == TypeId::varint && bytes.size() <= 8);
  const bool is_real =
      (type == TypeId::float32 || type == TypeId::float64) && text.find('.') != std::string::npos;
  TomlType kind = TomlType::text;
  if (!bytes.empty()) {
    if (is_integer) kind = TomlType::integer;
    if (is_real) kind = TomlType::real;
    if (type == TypeId::boolean) kind = TomlType::boolean;
  }
  return {kind, std::move(text)};
}

TomlValue make_literal(const cql::Type& type, ValueView value) try {
  if (!value) return {};
  if (is_scalar(type)) return make_scalar_literal(type.id, *value);
  const std::vector<ValueView> parts = cql::unpack_value(type.id, *value);
  if (type.parameters.empty()) return {};
  const auto make_part_literal = [&](std::size_t index) {
    return make_literal(type.parameters[index % type.parameters.size()], parts[index]);
  };
  const bool has_scalar_keys = type.id == TypeId::map && is_scalar(type.parameters[0]);
  TomlValue literal{.kind = has_scalar_keys || type.id == TypeId::udt ? TomlType::table
                                                                      : TomlType::list};
  for (std::size_t index = 0; index < parts.size(); index += type.id == TypeId::map ? 2 : 1) {
    if (has_scalar_keys) {
      literal.add_member(make_part_literal(index).text, make_part_literal(index + 1));
    } else if (type.id == TypeId::map) {
      literal.items.push_back(
          TomlValue::make_list({make_part_literal(index), make_part_literal(index + 1)}));
    } else if (type.id != TypeId::udt) {
      literal.items.push_back(make_part_literal(index));
    } else if (parts[index] && index < type.names.size()) {
      literal.add_member(type.names[index], make_part_literal(index));
    }
  }
  return literal;
} catch (const MalformedBytesError&) {
  return make_scalar_literal(TypeId::blob, *value);
}

// Returns the member of `table` for the column or field `name`, or nullptr. CQL names are lowercase
// unless they were quoted.
const TomlValue* find_member(const TomlValue& table, const std::string& name,
                             const std::vector<std::string>& all_names) {
  for (const TomlValue& member : table.items) {
    const bool is_exact_name = std::ranges::count(all_names, member.key) > 0;
    if ((is_exact_name ? member.key : to_lower(member.key)) == name) return &member;
  }
  return nullptr;
}

const TomlValue* find_unknown_member(const TomlValue& table,
                                     const std::vector<std::string>& names) {
  for (const TomlValue& member : table.items) {
    if (std::ranges::count(names, member.key) + std::ranges::count(names, to_lower(member.key)) ==
        0) {
      return &member;
    }
  }
  return nullptr;
}

class ValueMatcher {
 public:
  explicit ValueMatcher(std::int64_t iteration) : iteration_(std::to_string(iteration)) {}

  // An omitted value (`expected` is nullptr) matches null.
  bool matches_value(const TomlValue* expected, const cql::Type& type, ValueView actual) const try {
    if (expected == nullptr) return !actual;
    if (!actual) return is_null(*expected);
    if (is_scalar(type)) return matches_scalar(*expected, type.id, *actual);
    std::vector<ValueView> parts = cql::unpack_value(type.id, *actual);
    if (type.id == TypeId::map) return matches_map(*expected, type, parts);
    if (!is_collection(type.id)) parts.resize(type.parameters.size());
    if (type.id == TypeId::udt) return matches_fields(*expected, type, parts);
    const std::vector<TomlValue>& items = expected->items;
    if (!expected->is_list() || items.size() > parts.size()) return false;
    if (type.id == TypeId::set) {
      return has_one_to_one_match(
          items.size(), parts.size(), [&](std::size_t item, std::size_t part_index) {
            return matches_value(&items[item], type.parameters[0], parts[part_index]);
          });
    }
    for (std::size_t index = 0; index < parts.size(); ++index) {
      const cql::Type& inner = type.parameters[index % type.parameters.size()];
      if (!matches_value(index < items.size() ? &items[index] : nullptr, inner, parts[index]))
        return false;
    }
    return true;
  } catch (const MalformedBytesError&) {
    return false;
  } catch (const cql::InvalidValueError&) {
    return false;
  }

 private:
  bool matches_scalar(const TomlValue& expected, TypeId type, std::string_view actual) const {
    if (expected.is_list() || expected.is_table()) return false;
    if (is_text(type) && expected.kind != TomlType::text) return false;
    if (expected.text.empty() || actual.empty()) {
      return actual.empty() &&
             (expected.text.empty() || cql::parse_scalar(type, expected.text).empty());
    }
    const auto is_equal = [&](std::string_view text) {
      const std::string bytes = cql::parse_scalar(type, text);
      if (type == TypeId::decimal) return std::is_eq(cql::compare_decimals(bytes, actual));
      return cql::format_scalar(type, bytes) == cql::format_scalar(type, actual);
    };
    return is_equal(substitute_variable(expected.text, "i", iteration_));
  }

  // Returns whether each expected item equals a distinct actual item, in any order.
  template <class Equal>
  static bool has_one_to_one_match(std::size_t expected_count, std::size_t actual_count,
                                   Equal equal) {
    if (expected_count != actual_count) return false;
    std::vector<bool> is_matched(actual_count);
    for (std::size_t item = 0; item < expected_count; ++item) {
      std::size_t attempt_count = 0;
      const auto get_candidate_index = [&] { return (item + attempt_count) % actual_count; };
      while (attempt_count < actual_count &&
             (is_matched[get_candidate_index()] || !equal(item, get_candidate_index())))
        ++attempt_count;
      if (attempt_count == actual_count) return false;
      is_matched[get_candidate_index()] = true;
    }
    return true;
  }

  // `expected` is a table, or a list of [key, value] pairs.
  bool matches_map(const TomlValue& expected, const cql::Type& type,
                   const std::vector<ValueView>& parts) const {
    if (!expected.is_list() && !expected.is_table()) return false;
    return has_one_to_one_match(
        expected.items.size(), parts.size() / 2, [&](std::size_t item, std::size_t entry) {
          const TomlValue& expected_entry = expected.items[item];
          if (expected.is_list() && (!expected_entry.is_list() || expected_entry.items.size() != 2))
            return false;
          const TomlValue key = expected.is_list() ? expected_entry.items[0]
                                                   : TomlValue::make_text(expected_entry.key);
          return matches_value(&key, type.parameters[0], parts[2 * entry]) &&
                 matches_value(expected.is_list() ? &expected_entry.items[1] : &expected_entry,
                               type.parameters[1], parts[2 * entry + 1]);
        });
  }

  bool matches_fields(const TomlValue& expected, const cql::Type& type,
                      const std::vector<ValueView>& parts) const {
    if (!expected.is_table() || find_unknown_member(expected, type.names) != nullptr) return false;
    for (std::size_t index = 0; index < parts.size(); ++index) {
      const TomlValue* field = find_member(expected, type.names[index], type.names);
      if (!matches_value(field, type.parameters[index], parts[index])) return false;
    }
    return true;
  }

  std::string iteration_;
};

std::optional<bool> get_applied_flag(const cql::Response& response) {
  if (response.cells.empty() || response.columns->front().name != applied_column) return {};
  return response.cells.front() != std::string(1, '\0');
}

// Texts that look alike may differ in their Unicode normalization or punctuation. Empty if the
// first difference is in ASCII, and so is visible.
std::string describe_non_ascii_difference(std::string_view expected, std::string_view actual) {
  constexpr std::size_t shown_byte_count = 4;
  const std::size_t offset = std::ranges::mismatch(expected, actual).in1 - expected.begin();
  expected = expected.substr(offset, shown_byte_count);
  actual = actual.substr(offset, shown_byte_count);
  const auto has_non_ascii_prefix = [](std::string_view text) {
    return !text.empty() && (text.front() & 0x80) != 0;
  };
  if (!has_non_ascii_prefix(expected) && !has_non_ascii_prefix(actual)) return "";
  return fmt::format("; from byte {} its UTF-8 is {}, not {}", offset,
                     cql::format_scalar(TypeId::blob, actual),
                     cql::format_scalar(TypeId::blob, expected));
}

std::optional<std::string> find_row_mismatch(const std::vector<TomlValue>& rows,
                                             const cql::Response& response,
                                             std::int64_t iteration) {
  if (!response.columns) return "the statement is not a query";
  if (rows.size() != response.get_row_count()) {
    return fmt::format("{}, not {}", format_count(response.get_row_count(), "row"), rows.size());
  }
  const std::vector<std::string> names = get_names(*response.columns);
  const ValueMatcher matcher(iteration);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (const TomlValue* unknown_member = find_unknown_member(rows[row], names)) {
      return format_unknown_name_error("column", unknown_member->key, names);
    }
    for (std::size_t column = 0; column < names.size(); ++column) {
      const TomlValue* expected = find_member(rows[row], names[column], names);
      if (expected == nullptr && names[column] == applied_column) continue;
      const cql::Type& type = (*response.columns)[column].type;
      const cql::Value& actual = response.get_cell(row, column);
      if (matcher.matches_value(expected, type, actual)) continue;
      std::string message =
          fmt::format("in row {}, {} is {}", row + 1, names[column],
                      actual ? format_inline_toml(make_literal(type, actual)) : "null");
      if (actual && expected != nullptr && is_text(type.id))
        message += describe_non_ascii_difference(expected->text, *actual);
      return message;
    }
  }
  return std::nullopt;
}

}  // namespace

Expectation make_expectation(const cql::Response& response) {
  if (response.error) return {.error = response.error->code};
  Expectation expectation{.applied = get_applied_flag(response)};
  const std::size_t first = expectation.applied ? 1 : 0;
  // `applied = false` with no other column means that the row does not exist, so keep the rows.
  if (!response.columns || (response.columns->size() == first && expectation.applied != false))
    return expectation;
  expectation.rows.emplace(response.get_row_count());
  const std::vector<std::string> names = get_names(*response.columns);
  for (std::size_t column = first; column < names.size(); ++column) {
    if (std::ranges::find(names, names[column]) != names.begin() + column) continue;
    for (std::size_t row = 0; row < response.get_row_count(); ++row) {
      if (const cql::Value& cell = response.get_cell(row, column)) {
        (*expectation.rows)[row].add_member(names[column],
                                            make_literal((*response.columns)[column].type, cell));
      }
    }
  }
  return expectation;
}

std::optional<std::string> find_mismatch(const Expectation& expected, const cql::Response& response,
                                         std::int64_t iteration) {
  if (response.error || expected.error) {
    // Compares by name, so that `server` also matches the codes that have no specific name.
    if (response.error && expected.error &&
        get_name(response.error->code) == get_name(*expected.error)) {
      return std::nullopt;
    }
    return "";
  }
  if (expected.applied && expected.applied != get_applied_flag(response)) {
    return get_applied_flag(response) ? "" : "the statement is not conditional";
  }
  return expected.rows ? find_row_mismatch(*expected.rows, response, iteration) : std::nullopt;
}

std::string substitute_variable(std::string_view text, std::string_view name,
                                std::string_view value) {
  const auto is_identifier_character = [&](std::size_t index) {
    return index < text.size() &&
           (std::isalnum(static_cast<unsigned char>(text[index])) != 0 || text[index] == '_');
  };
  std::string result;
  for (std::size_t index = 0; index < text.size(); ++index) {
    if (text.substr(index).starts_with("$$")) {  // the delimiter of a dollar-quoted CQL string
      result += "$$";
      ++index;
    } else if (text[index] == '$' && text.substr(index + 1).starts_with(name) &&
               !is_identifier_character(index + 1 + name.size())) {
      result += value;
      index += name.size();
    } else {
      result += text[index];
    }
  }
  return result;
}

}  // namespace faultline::scenario
