#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/arguments.h"
#include "databases/rebalance_test.h"
#include "scenario_engine/measures.h"
#include "scenario_engine/script/script.h"

namespace faultline::scenario {

// A validated scenario file, merged with the command-line flags.
struct Scenario {
  std::string path_or_name;  // its path, or its name if it is built in
  std::string name;
  Script script;                                    // has no steps if the scenario runs a workload
  std::vector<std::string> expected_anomalies;      // that the workload run must report
  std::vector<MeasureBound> bounds;                 // on the run's measures
  std::optional<kv::RebalanceTest> rebalance_test;  // runs instead of the workload
  Arguments command_line_flags;
  Arguments flags;                         // merged with the file's flags
  ClusterConfig cluster_config;            // only `target` is valid unless there are steps
  std::optional<std::string> skip_reason;  // set if the target lacks a requirement

  bool has_steps() const { return !script.steps.empty(); }
};

// Starts no node. Throws InputError for every error that is detectable without a cluster.
Scenario load_scenario(const std::string& path_or_name, const Arguments& command_line_flags);

// For a scenario without steps.
TestConfig make_test(const Scenario& scenario);

std::vector<std::string> get_built_in_names();

}  // namespace faultline::scenario
