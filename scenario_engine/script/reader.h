#pragma once

#include <string>
#include <vector>

#include "scenario_engine/script/script.h"
#include "topology/replication.h"

namespace faultline::scenario {

// These functions throw InputError, with the source location, for every error that is detectable
// without a cluster.

// Reads the steps of a script whose cluster initially has `layout`.
std::vector<Step> read_steps(const TomlValue& steps, const Layout& layout);

// Reads one step for a running cluster whose node states are unknown.
Step read_single_step(const TomlValue& step, const Layout& layout);

// Parses a script's `rf`, which unlike `--rf` may exceed the number of nodes.
Replication read_rf(std::string_view text, const Layout& layout);

}  // namespace faultline::scenario
