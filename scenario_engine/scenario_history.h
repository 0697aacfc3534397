#pragma once

#include <filesystem>

#include "history/history.h"
#include "history/history_recorder.h"
#include "history/result.h"
#include "scenario_engine/scenario.h"

// The history.jsonl of a scenario with steps. It has the fault operations, a `cql` event for each
// statement, and a final event with the verdict.
namespace faultline::scenario {

// `result` has the server information and the command.
TestMetadata make_scenario_metadata(const Scenario& scenario, const Result& result);

// Records the verdict of `result`, and for an invalid one the step that failed.
void record_verdict(HistoryRecorder& history, const Result& result, Time now);

// Whether `file` starts like the history of a scenario with steps.
bool is_scenario_history(const std::filesystem::path& file);

// Returns the recorded verdict, or unknown if the history is truncated. No workload checker
// applies, because a scenario's statements are arbitrary CQL.
Result check_scenario_history(const History& history);

}  // namespace faultline::scenario
