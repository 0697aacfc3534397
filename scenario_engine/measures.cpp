#include "scenario_engine/measures.h"

#include <limits>

#include <fmt/core.h>

#include "base/names.h"
#include "base/text.h"

namespace faultline::scenario {

std::vector<MeasureBound> read_bounds(const TomlValue& table) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  std::vector<MeasureBound> bounds;
  for (const TomlValue& entry : table.get_members()) {
    entry.validate_keys({"least", "most"});
    const auto read_limit = [&](std::string_view name, double default_value) {
      const TomlValue* specified = entry.find(name);
      return specified == nullptr ? default_value : specified->parse_with([](auto& text) {
        return parse_number(text, -1e18, 1e18);
      });
    };
    bounds.push_back({entry.key, read_limit("least", -infinity), read_limit("most", infinity)});
  }
  return bounds;
}

void check_measure_bounds(const std::vector<MeasureBound>& bounds, Result& result) {
  for (const auto& [name, min, max] : bounds) {
    std::string problem = fmt::format("The run has no measure {}.", name);
    for (const auto& [measured, value] : result.measures) {
      if (!is_same_name(measured, name)) continue;
      if (value >= min && value <= max) {
        problem.clear();
      } else if (value < min) {
        problem = fmt::format("Expected {} of at least {}.", name, min);
      } else {
        problem = fmt::format("Expected {} of at most {}.", name, max);
      }
    }
    if (problem.empty()) continue;
    result.notes.push_back(problem);
    if (result.verdict == Verdict::valid) merge_verdicts(result, Verdict::invalid);
  }
}

}  // namespace faultline::scenario
