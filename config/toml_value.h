#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/errors.h"

namespace faultline {

// A TOML value: parsed from a file, with its source location, or built in memory for output. Each
// typed getter throws InputError, with the location, for a value of another kind.
struct TomlValue {
  enum class TomlType : std::uint8_t { text, integer, real, boolean, date_time, list, table };

  TomlType kind = TomlType::table;
  std::string text;              // of any scalar: `abc`, `12`, `1.5`, `true`, `2027-01-05`
  std::vector<TomlValue> items;  // of a list or a table, in the file's order
  std::string key;               // a list item has the key of its list
  std::shared_ptr<const std::string> file;
  std::uint32_t line = 0;

  static TomlValue make_text(std::string text) { return {TomlType::text, std::move(text)}; }
  static TomlValue make_integer(std::int64_t number) {
    return {TomlType::integer, std::to_string(number)};
  }
  static TomlValue make_boolean(bool value) {
    return {TomlType::boolean, value ? "true" : "false"};
  }
  static TomlValue make_list(std::vector<TomlValue> items) {
    return {.kind = TomlType::list, .items = std::move(items)};
  }
  // Adds a member at the end of a table.
  void add_member(std::string_view name, TomlValue value);

  bool is_list() const { return kind == TomlType::list; }
  bool is_table() const { return kind == TomlType::table; }

  // `test.toml:3: rate`.
  std::string get_location() const;
  [[noreturn]] void reject_value(std::string_view message) const;

  // Any scalar, so that `rf = 3` and `rf = "3"` mean the same.
  const std::string& get_text() const;
  std::int64_t get_integer(std::int64_t min, std::int64_t max) const;
  bool get_boolean() const;
  // A list's items. Any other value is a list of one.
  std::vector<const TomlValue*> get_list() const;
  const std::vector<TomlValue>& get_members() const;
  // Returns `parse` applied to a scalar's text. An InputError is rethrown with the location.
  template <class Parse>
  auto parse_with(Parse parse) const {
    const std::string& scalar = get_text();
    try {
      return parse(scalar);
    } catch (const InputError& error) {
      reject_value(error.what());
    }
  }

  // A table's member, or null. Keys match in any letter case, and with `-` for `_`.
  const TomlValue* find(std::string_view name) const;
  const TomlValue& require_member(std::string_view name) const;
  // Throws InputError for a duplicate key, or for a key that is not in `names`, suggesting the
  // nearest.
  void validate_keys(const std::vector<std::string>& names) const;
};

// On one line: `{ k = 1, v = ["a", "b"] }`.
std::string format_inline_toml(const TomlValue& value);
// Formats `table` as a file, with one line per member and per table in a list.
std::string format_toml_document(const TomlValue& table);

}  // namespace faultline
