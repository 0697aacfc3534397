#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "history/history.h"
#include "internode/verb.h"
#include "nemesis/fault_operation.h"
#include "runner/test_config.h"

namespace faultline {

// An internode request about a workload key.
struct RecordedRequest {
  Key key = 0;
  internode::MessageKind kind{};
  NodeId from = 0;
  NodeId to = 0;
  Time send_time{};
  std::optional<Time> arrival_time;  // nullopt if it was dropped
};

// What the shrinker replays.
struct RecordedRun {
  History history;
  std::vector<AppliedOperation> faults;
  std::vector<RecordedRequest> requests;  // in the order sent; empty if they were not observed
};

// Runs `test` in memory, which repeats a simulated run exactly. `spool_directory` receives an
// unlinked temporary file.
RecordedRun record_run(const TestConfig& test, const std::filesystem::path& spool_directory);

}  // namespace faultline
