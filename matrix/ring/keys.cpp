#include "matrix/ring/keys.h"

#include <fmt/core.h>

#include "base/bytes.h"
#include "base/names.h"
#include "base/text.h"
#include "cql/value_text.h"

namespace faultline {
namespace {

std::vector<std::string> split_key_columns(std::string_view text) {
  std::vector<std::string> columns(1);
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == ':') {
      columns.emplace_back();
    } else {
      if (text.substr(i).starts_with("\\:")) ++i;
      columns.back() += text[i];
    }
  }
  return columns;
}

}  // namespace

std::vector<cql::TypeId> parse_key_types(std::string_view text) {
  std::vector<cql::TypeId> types;
  for (const std::string& name : split_text(text, ',')) {
    const auto type = cql::find_scalar_type(to_lower(name));
    if (!type) {
      std::vector<std::string> type_names;
      for (int id = 1; id <= static_cast<int>(cql::TypeId::tinyint); ++id) {
        const std::string_view type_name = get_name(static_cast<cql::TypeId>(id));
        if (!type_name.empty()) type_names.emplace_back(type_name);
      }
      throw InputError(format_unknown_name_error("type", name, type_names));
    }
    types.push_back(*type);
  }
  if (types.empty()) throw InputError("expected at least one CQL type");
  return types;
}

std::string encode_partition_key(std::string_view text, const std::vector<cql::TypeId>& types) try {
  if (types.size() == 1) return cql::parse_scalar(types[0], text);
  const std::vector<std::string> columns = split_key_columns(text);
  if (columns.size() != types.size()) {
    throw InputError(fmt::format("key '{}' has {} between colons, and --key-type has {}", text,
                                 format_count(columns.size(), "part"), types.size()));
  }
  std::string key;
  for (std::size_t i = 0; i < types.size(); ++i) {
    const std::string bytes = cql::parse_scalar(types[i], columns[i]);
    key += to_bytes(static_cast<std::uint16_t>(bytes.size())) + bytes + '\0';
  }
  return key;
} catch (const cql::InvalidValueError& error) {
  throw InputError(fmt::format("key '{}': {}", text, error.what()));
}

}  // namespace faultline
