#pragma once

#include <string>
#include <vector>

#include "scenario_engine/execution/step_executor.h"

namespace faultline {

// Converts the arguments of `cluster do` to one scenario step in TOML. `arguments` are either a
// verb, its operand and KEY=VALUE pairs, with comma-separated lists, or a step in scenario syntax.
// Throws InputError.
std::string convert_arguments_to_step(const std::vector<std::string>& arguments);

// Throws InputError.
scenario::Step parse_step(const std::string& toml, const Layout& layout);

// Runs the loop until `step` completes, and returns whether it passed and a description of its
// outcome. If `keyspace` is empty, an admin command runs once for each non-system keyspace.
std::pair<bool, std::string> execute_single_step(scenario::StepExecutor& executor,
                                                 const scenario::Step& step,
                                                 const std::string& keyspace);

}  // namespace faultline
