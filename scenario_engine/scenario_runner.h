#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "history/result.h"
#include "runner/artifacts/message_spool.h"
#include "runner/cluster_pool.h"
#include "scenario_engine/scenario.h"

namespace faultline::scenario {

// Runs scenarios sequentially, each with a separate run directory in `store`.
class ScenarioRunner {
 public:
  explicit ScenarioRunner(std::filesystem::path store) : store_(std::move(store)) {}

  // Keeps the cluster running if `next` can reuse it. After Ctrl-C the result's reason is
  // `interrupted`. If the harness fails, saves the partial result and throws.
  Result run_scenario(const Scenario& scenario, const Scenario* next = nullptr);

 private:
  Result run_script_scenario(const Scenario& scenario, const Scenario* next);
  // Updates `end_time` at each step, so that it is also set if this throws.
  void execute_script(const Scenario& scenario, const Scenario* next, HistoryRecorder& history,
                      Time& end_time, Result& result);

  std::filesystem::path store_;
  std::optional<MessageSpool> messages_;  // of the newest cluster
  ClusterPool pool_;
};

}  // namespace faultline::scenario
