#pragma once

#include <string>
#include <vector>

#include "history/result.h"

namespace faultline::scenario {

// Sets the verdict of a workload's run by a scenario's `expect`. A forbidden anomaly that is
// `expected` does not fail the run, any other does, and an inconclusive run stays unknown.
void check_expected_anomalies(const std::vector<std::string>& expected, Result& result);

}  // namespace faultline::scenario
