#pragma once

#include <optional>

#include "history/result.h"
#include "runner/test_config.h"
#include "scenario_engine/script/script.h"
#include "search/shrink/recorded_run.h"

namespace faultline {

// Whether `result` reproduces `anomaly`: it has any unexplained anomaly if `anomaly` has no cause,
// and otherwise the same anomaly with the same cause.
bool has_anomaly(const Result& result, const Anomaly& anomaly);

// Replays the operations and faults of `run` that can have caused `anomaly`, and reduces the first
// replay that reproduces it under several seeds. Returns the script if it is reproduced on the
// target of `test`, and is not reproduced without the planted bug of `test`.
std::optional<scenario::Script> shrink_to_steps(const TestConfig& test, const RecordedRun& run,
                                                const Anomaly& anomaly, unsigned thread_count);

}  // namespace faultline
