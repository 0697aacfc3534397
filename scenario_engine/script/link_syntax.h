#pragma once

#include <string_view>

#include "config/toml_value.h"
#include "nemesis/fault_operation.h"
#include "scenario_engine/script/node_state_tracker.h"

// The verbs that install link rules: partition, drop, delay, loss, bandwidth and links.
namespace faultline::scenario {

// Reads the step `table`, whose verb is `verb`. Throws InputError.
LinkOperation read_link_operation(std::string_view verb, const TomlValue& table,
                                  const NodeStateTracker& node_states);

// Returns a step whose first member is the most specific verb that can express `operation`.
TomlValue serialize_link_operation(const LinkOperation& operation);

}  // namespace faultline::scenario
