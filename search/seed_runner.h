#pragma once

#include <filesystem>
#include <optional>
#include <utility>
#include <vector>

#include "history/history.h"
#include "runner/cluster_pool.h"
#include "runner/run_abort.h"
#include "runner/test_config.h"

namespace faultline {

// The outcome of one seed's test. An anomaly in `--forbid` that the test could not show leaves the
// verdict valid, because the hunt as a whole must test it rather than every seed.
struct SeedRun {
  History history;
  Result result;
  CoverageCounts coverage;
  std::optional<RunAbort> abort;
  std::vector<AppliedOperation> faults;  // only of a run in real time, which cannot be repeated
};

// Runs `test` in memory on a new cluster. Thread-safe. Throws InterruptedError, and HarnessError
// with the command that reproduces the failure.
SeedRun simulate_seed(const TestConfig& test);

// Runs tests sequentially in real time. A cluster is restarted only if a test needs a different
// configuration, or if the previous test may have had lasting effects.
class RealTimeSeedRunner {
 public:
  // `directory` receives the nodes' logs, and the test.toml and history.jsonl of the latest test.
  explicit RealTimeSeedRunner(std::filesystem::path directory) : directory_(std::move(directory)) {}

  SeedRun run_seed(TestConfig test);

 private:
  std::filesystem::path directory_;
  ClusterPool pool_;
};

}  // namespace faultline
