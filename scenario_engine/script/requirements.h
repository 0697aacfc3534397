#pragma once

#include <optional>
#include <string>

#include "scenario_engine/script/script.h"

namespace faultline::scenario {

// The value of `requires`. Throws InputError.
Requirements read_requirements(const TomlValue& value);

// Returns a description of the first requirement that `target` does not meet, or nullopt.
std::optional<std::string> find_unmet_requirement(const Requirements& requirements,
                                                  const TargetProfile& target);

// The settings that enable the required features on `target`, which must meet the requirements. A
// setting that is among `specified` is left out.
Settings get_required_settings(const Requirements& requirements, const TargetProfile& target,
                               const Settings& specified);

// Throws InputError, with its line in `file`, for a step that the target does not support.
void check_steps(const std::vector<Step>& steps, const ClusterConfig& config,
                 const std::string& file);

}  // namespace faultline::scenario
