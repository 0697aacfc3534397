#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/node.h"
#include "base/time.h"
#include "config/toml_value.h"

// Conversions of the values that several verbs use.
namespace faultline::scenario {

// These two throw InputError.
Duration parse_non_negative_duration(std::string_view text);
Duration read_non_negative_duration(const TomlValue& value);

TomlValue make_text_value(std::string_view text);
TomlValue make_duration_value(Duration duration);
TomlValue serialize_nodes(const NodeIds& nodes);
TomlValue serialize_settings(const Settings& settings);
// Converts an empty list to "all", and a single-item list to its item.
TomlValue simplify_list(TomlValue list);

template <class Items, class Convert>
TomlValue make_list_value(const Items& items, Convert convert) {
  std::vector<TomlValue> values;
  values.reserve(items.size());
  for (const auto& item : items) values.push_back(convert(item));
  return TomlValue::make_list(std::move(values));
}

}  // namespace faultline::scenario
