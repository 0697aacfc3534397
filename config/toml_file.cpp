#include "config/toml_file.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <sstream>

// The packaged binary of toml++ lacks the syntax of TOML 1.1, so this file compiles its own.
#undef TOML_HEADER_ONLY
#undef TOML_SHARED_LIB
#define TOML_ENABLE_UNRELEASED_FEATURES 1
#define TOML_ENABLE_FORMATTERS 0
// It asserts on some malformed input just before it would report it.
#define TOML_ASSERT(condition) static_cast<void>(0)
#include <fmt/core.h>
#include <toml++/toml.h>

#include "base/files.h"
#include "base/text.h"

namespace faultline {
namespace {

using TomlType = TomlValue::TomlType;

constexpr std::size_t max_toml_mebibytes = 16;
constexpr int max_depth = 64;
// toml++ recurses once for each part of a dotted key, with no limit of its own.
constexpr int max_dots_in_line = 10'000;

void check_limits(std::string_view text, TomlValue root) {
  check_file_size(*root.file, text.size(), max_toml_mebibytes);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    root.reject_value("the file is in UTF-16; save it as UTF-8");
  }
  root.line = 1;
  int dot_count = 0;
  for (const char character : text) {
    if (character == '\n') {
      ++root.line;
      dot_count = 0;
    }
    if (character == '.') ++dot_count;
    if (dot_count > max_dots_in_line)
      root.reject_value("the line is over the limit of 10,000 dots");
  }
}

std::string format_float(double number) {
  std::array<char, 32> buffer{};
  const std::string text(buffer.begin(), std::to_chars(buffer.begin(), buffer.end(), number).ptr);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

void read_scalar(const toml::node& node, TomlValue& value) {
  std::ostringstream date_time_text;
  if (const auto* date = node.as_date()) date_time_text << date->get();
  if (const auto* time = node.as_time()) date_time_text << time->get();
  if (const auto* date_time = node.as_date_time()) date_time_text << date_time->get();
  if (node.is_string()) {
    value.kind = TomlType::text;
    value.text = node.as_string()->get();
  } else if (node.is_integer()) {
    value.kind = TomlType::integer;
    value.text = std::to_string(**node.as_integer());
  } else if (node.is_floating_point()) {
    value.kind = TomlType::real;
    value.text = format_float(**node.as_floating_point());
  } else if (node.is_boolean()) {
    value.kind = TomlType::boolean;
    value.text = **node.as_boolean() ? "true" : "false";
  } else {
    value.kind = TomlType::date_time;
    value.text = date_time_text.str();
  }
}

TomlValue convert_node(const toml::node& node, std::string_view key,
                       const std::shared_ptr<const std::string>& file, int depth) {
  TomlValue value{.key = std::string(key), .file = file};
  if (depth > 0) value.line = node.source().begin.line;
  if (depth > max_depth) value.reject_value("the value is nested beyond the limit of 64 levels");
  if (const toml::array* list = node.as_array()) {
    value.kind = TomlType::list;
    for (const toml::node& item : *list)
      value.items.push_back(convert_node(item, key, file, depth + 1));
  } else if (const toml::table* table = node.as_table()) {
    std::vector<std::pair<const toml::key*, const toml::node*>> members;
    for (const auto& [name, member] : *table) members.emplace_back(&name, &member);
    std::ranges::sort(members, {}, [](const auto& member) {
      return std::pair(member.first->source().begin.line, member.first->source().begin.column);
    });
    for (const auto& [name, member] : members) {
      value.items.push_back(convert_node(*member, name->str(), file, depth + 1));
    }
  } else {
    read_scalar(node, value);
  }
  return value;
}

std::string format_flag_value(const TomlValue& value) {
  std::vector<std::string> parts;
  for (const TomlValue* item : value.get_list()) parts.push_back(item->get_text());
  return join_text(parts, ",");
}

}  // namespace

TomlValue parse_toml(std::string_view text, const std::string& name) {
  const auto file = std::make_shared<const std::string>(name);
  check_limits(text, {.file = file});
  try {
    return convert_node(toml::parse(text), "", file, 0);
  } catch (const toml::parse_error& error) {
    throw InputError(fmt::format("{}:{}:{}: this is not TOML: {}", name, error.source().begin.line,
                                 error.source().begin.column, error.description()));
  }
}

TomlValue parse_toml_file(std::string_view text, const std::string& name) {
  TomlValue table = parse_toml(text, name);
  const TomlValue* format = table.find("format");
  if (format == nullptr)
    table.reject_value(fmt::format("begin the file with `format = {}`", toml_format_version));
  if (format->get_text() != std::to_string(toml_format_version)) {
    format->reject_value(
        fmt::format("this faultline reads format {}, not {}", toml_format_version, format->text));
  }
  return table;
}

TomlValue read_toml_file(const std::filesystem::path& path) {
  return parse_toml_file(read_file(path, max_toml_mebibytes), path.string());
}

void check_file_kind(const TomlValue& file, TomlFileKind expected) {
  struct FileKindSignature {
    TomlFileKind kind;
    std::string_view key;  // required in this kind of file, and invalid in the others
    std::string_view name;
    std::string_view flag;
  };
  constexpr std::array signatures{
      FileKindSignature{TomlFileKind::scenario, "steps", "scenario", ""},
      FileKindSignature{TomlFileKind::workload, "table", "workload", "--workload "},
      FileKindSignature{TomlFileKind::cluster, "contact", "cluster", "--target "}};
  const FileKindSignature* actual = nullptr;
  for (const FileKindSignature& signature : signatures) {
    if (file.find(signature.key) == nullptr) continue;
    if (signature.kind == expected) return;
    actual = &signature;
  }
  if (actual == nullptr) return;
  file.reject_value(fmt::format("this is a {} file; use `faultline run {}{}`", actual->name,
                                actual->flag, quote_shell_argument(*file.file)));
}

Arguments parse_toml_flags(const TomlValue& table, const std::vector<FlagDefinition>& flags) {
  Arguments arguments;
  for (const FlagDefinition& flag : flags) {
    const TomlValue* value = table.find(flag.name);
    if (value == nullptr) continue;
    if (flag.name == "set") {
      for (const auto& [name, text] : parse_toml_settings(*value)) {
        arguments.add_value(flag.name, name + "=" + text, value->get_location());
      }
    } else {
      arguments.add_value(flag.name, format_flag_value(*value), value->get_location());
    }
  }
  return arguments;
}

Settings parse_toml_settings(const TomlValue& value) {
  Settings settings;
  if (value.is_table()) {
    for (const TomlValue& member : value.items) {
      if (!member.is_table()) {
        settings[member.key] = format_flag_value(member);
        continue;
      }
      for (const auto& [name, text] : parse_toml_settings(member))
        settings[member.key + "." + name] = text;
    }
    return settings;
  }
  for (const TomlValue* item : value.get_list()) {
    const std::string_view text = item->get_text();
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos) item->reject_value("expected a table, or KEY=VALUE");
    settings[std::string(trim_whitespace(text.substr(0, equals)))] =
        trim_whitespace(text.substr(equals + 1));
  }
  return settings;
}

}  // namespace faultline
