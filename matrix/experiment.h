#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "history/history.h"
#include "matrix/trial_runner.h"

namespace faultline {

struct ExperimentResult {
  History history;
  std::vector<Trial> trials;       // by key
  std::vector<std::string> notes;  // faults that the target did not permit
  std::string cleanup_error;       // set if an existing cluster could not be restored
};

// Returns the delays between a write and its first read, which healthy trials cycle through.
std::vector<Duration> get_read_delays(const TestConfig& test);

// Measures all `pairs` concurrently on one cluster, so that they see the same conditions: healthy,
// then under each partition, then with a node, a rack and a datacenter down. `model` describes the
// cluster of `test`. Throws Interrupted or HarnessError.
ExperimentResult run_experiment(const TestConfig& test, const QuorumModel& model,
                                const std::vector<LevelPair>& pairs, std::size_t trials_per_pair,
                                const std::filesystem::path& log_directory);

}  // namespace faultline
