#pragma once

#include <string>

#include "history/result.h"
#include "scenario_engine/script/script.h"

namespace faultline::scenario {

// Serializes `script` as a scenario file that parses to the same script. Omits default values.
std::string to_toml(const Script& script);
TomlValue to_table(const Script& script);
TomlValue to_table(const Step& step);

// Formats `expectation` in step syntax, such as `rows = [{ v = 1 }]`, or `success` if it is empty.
std::string to_text(const Expectation& expectation);

// Returns a StepResult with the fields that are known before `step` runs.
StepResult describe_step(const Step& step);

}  // namespace faultline::scenario
