#include "config/toml_value.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/names.h"
#include "base/text.h"

namespace faultline {
namespace {

std::string quote_toml_string(std::string_view text) {
  std::string out = "\"";
  for (const char character : text) {
    const auto code = static_cast<unsigned char>(character);
    if (character == '"' || character == '\\') out += '\\';
    if (character == '\n') {
      out += "\\n";
    } else {
      out +=
          code < 0x20 || code == 0x7F ? fmt::format("\\u{:04X}", code) : std::string(1, character);
    }
  }
  return out + '"';
}

std::string format_toml_key(const std::string& key) {
  const auto is_bare = [](unsigned char character) {
    return std::isalnum(character) != 0 || character == '_' || character == '-';
  };
  return !key.empty() && std::ranges::all_of(key, is_bare) ? key : quote_toml_string(key);
}

}  // namespace

void TomlValue::add_member(std::string_view name, TomlValue value) {
  value.key = name;
  items.push_back(std::move(value));
}

std::string TomlValue::get_location() const {
  std::vector<std::string> parts;
  if (file) parts.push_back(line > 0 ? fmt::format("{}:{}", *file, line) : *file);
  if (!key.empty()) parts.push_back(key);
  return join_text(parts, ": ");
}

void TomlValue::reject_value(std::string_view message) const {
  const std::string location = get_location();
  throw InputError(fmt::format("{}{}{}", location, location.empty() ? "" : ": ", message));
}

const std::string& TomlValue::get_text() const {
  if (is_list() || is_table()) {
    reject_value(fmt::format("expected a single value, not a {}", is_list() ? "list" : "table"));
  }
  return text;
}

std::int64_t TomlValue::get_integer(std::int64_t min, std::int64_t max) const {
  return parse_with([&](std::string_view number) { return parse_integer(number, min, max); });
}

bool TomlValue::get_boolean() const { return parse_with(parse_boolean); }

std::vector<const TomlValue*> TomlValue::get_list() const {
  if (!is_list()) return {this};
  std::vector<const TomlValue*> list;
  list.reserve(items.size());
  for (const TomlValue& item : items) list.push_back(&item);
  return list;
}

const std::vector<TomlValue>& TomlValue::get_members() const {
  if (!is_table()) reject_value("expected a table, such as { name = value }");
  return items;
}

const TomlValue* TomlValue::find(std::string_view name) const {
  for (const TomlValue& member : get_members()) {
    if (is_same_name(member.key, name)) return &member;
  }
  return nullptr;
}

const TomlValue& TomlValue::require_member(std::string_view name) const {
  const TomlValue* member = find(name);
  if (member == nullptr) reject_value(fmt::format("the key '{}' is missing", name));
  return *member;
}

void TomlValue::validate_keys(const std::vector<std::string>& names) const {
  for (const TomlValue& member : get_members()) {
    if (std::ranges::none_of(names,
                             [&](const auto& name) { return is_same_name(name, member.key); })) {
      TomlValue{.file = member.file, .line = member.line}.reject_value(
          format_unknown_name_error("key", member.key, names));
    }
    if (const TomlValue* first = find(member.key); first != &member) {
      member.reject_value(
          fmt::format("this is the same key as '{}' on line {}", first->key, first->line));
    }
  }
}

std::string format_inline_toml(const TomlValue& value) {
  if (value.kind == TomlValue::TomlType::text) return quote_toml_string(value.text);
  if (!value.is_list() && !value.is_table()) return value.text;
  std::vector<std::string> parts;
  parts.reserve(value.items.size());
  for (const TomlValue& item : value.items) {
    parts.push_back((value.is_table() ? format_toml_key(item.key) + " = " : "") +
                    format_inline_toml(item));
  }
  if (value.is_list()) return "[" + join_text(parts, ", ") + "]";
  return parts.empty() ? "{}" : "{ " + join_text(parts, ", ") + " }";
}

std::string format_toml_document(const TomlValue& table) {
  std::string text;
  for (const TomlValue& member : table.items) {
    text += format_toml_key(member.key) + " = ";
    if (member.is_list() && std::ranges::any_of(member.items, &TomlValue::is_table)) {
      text += "[\n";
      for (const TomlValue& item : member.items) text += "  " + format_inline_toml(item) + ",\n";
      text += "]\n";
    } else {
      text += format_inline_toml(member) + "\n";
    }
  }
  return text;
}

}  // namespace faultline
