#include "scenario_engine/script/toml_conversion.h"

#include <fmt/core.h>

#include "base/text.h"

namespace faultline::scenario {

Duration parse_non_negative_duration(std::string_view text) {
  const Duration duration = parse_duration(text);
  if (duration < 0s) {
    throw InputError(fmt::format("expected a non-negative duration, got {}", text));
  }
  return duration;
}

Duration read_non_negative_duration(const TomlValue& value) {
  return value.parse_with(parse_non_negative_duration);
}

TomlValue make_text_value(std::string_view text) { return TomlValue::make_text(std::string(text)); }

TomlValue make_duration_value(Duration duration) {
  return make_text_value(format_exact_duration(duration));
}

TomlValue serialize_nodes(const NodeIds& nodes) {
  return make_list_value(nodes,
                         [](NodeId node) { return make_text_value(format_node_name(node)); });
}

TomlValue serialize_settings(const Settings& settings) {
  TomlValue table;
  for (const auto& [name, value] : settings) {
    const bool is_boolean = value == "true" || value == "false";
    table.add_member(
        name, is_boolean ? TomlValue::make_boolean(value == "true") : make_text_value(value));
  }
  return table;
}

TomlValue simplify_list(TomlValue list) {
  if (list.items.empty()) return make_text_value("all");
  return list.items.size() == 1 ? list.items.front() : list;
}

}  // namespace faultline::scenario
