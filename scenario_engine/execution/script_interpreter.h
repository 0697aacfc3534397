#pragma once

#include <vector>

#include "history/result.h"
#include "scenario_engine/execution/step_executor.h"

namespace faultline::scenario {

// Lets a statement's last messages arrive, and separates the timestamps of two coordinators.
inline constexpr Duration inter_statement_delay = 250ms;

// Called when each step begins.
using StepObserver = std::function<void(const StepResult&)>;

// Runs the loop until all `steps` have completed or one has failed. Updates the verdict, `steps`,
// `ops` and `faults` of `result` incrementally, so that they are valid if this throws.
void run_steps(StepExecutor& executor, const std::vector<Step>& steps, Result& result,
               const StepObserver& observer = {});

// Creates `keyspace` on the running target of `injector`, and runs `script` in it.
void run_script_on_target(FaultInjector& injector, const Script& script,
                          const std::string& keyspace, Result& result,
                          const StepObserver& observer = {},
                          HistoryRecorder* statement_recorder = nullptr);

// Returns `base` with the layout and settings of `script`. Settings in `base` take precedence.
ClusterConfig make_cluster_config(const Script& script, ClusterConfig base);

// Starts a cluster and runs `script` on it. Writes no file, and ignores `script.requirements`.
Result run_script(const Script& script, const ClusterConfig& base);

}  // namespace faultline::scenario
