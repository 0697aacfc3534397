#pragma once

#include <cstdint>

#include "history/result.h"
#include "runner/test_config.h"
#include "scenario_engine/script/script.h"
#include "search/shrink/sequence.h"
#include "search/shrink/statement_formatter.h"

namespace faultline {

// The settings that a replay runs with. The shrinker removes those that the anomaly does not need.
struct ReplaySettings {
  Settings node_settings;
  Settings table_options;
};

// Which real-time order between concurrent steps the history records.
enum class RecordedOrder : std::uint8_t {
  observed,
  // None, since a scenario guarantees none. If this history is invalid, no correct store can give
  // the results that the script expects.
  guaranteed,
};

struct ReplayResult {
  Result result;  // of checking the replay's history
  // The steps that ran, each expecting its actual result. Those of the witness have a note.
  scenario::Script script;
};

// Executes `sequence` on a simulated cluster with the topology, workload and bug of `test`. Throws
// HarnessError if the cluster does not recover before a final read.
ReplayResult execute_sequence(const TestConfig& test, const StatementFormatter& formatter,
                              const ReplaySettings& settings, const Sequence& sequence,
                              RecordedOrder order, std::uint64_t seed);

}  // namespace faultline
