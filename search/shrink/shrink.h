#pragma once

#include <string>

#include "history/result.h"
#include "runner/test_config.h"
#include "search/shrink/recorded_run.h"

namespace faultline {

struct ShrinkResult {
  std::string toml;  // a scenario that reproduces the anomaly; it names no target or bug
  std::string size;  // for display: "7 steps"
};

// Reduces `run`, whose invalid result is `found`, to a scenario with steps if a replay reproduces
// its anomaly, and otherwise to minimal flags and a seed. After Ctrl-C, returns the flags.
ShrinkResult shrink_failure(const TestConfig& test, const RecordedRun& run, const Result& found,
                            unsigned thread_count);

}  // namespace faultline
