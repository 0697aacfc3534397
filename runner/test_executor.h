#pragma once

#include <functional>
#include <string>

#include "history/history_recorder.h"
#include "runner/cluster_session.h"
#include "runner/test_config.h"

namespace faultline {

// Called several times per second of loop time. `text` formats the progress line on demand.
using ProgressCallback = std::function<void(const std::function<std::string()>& text)>;

// Opens the test's history, and returns its epoch.
Timestamp open_history(const TestConfig& config, EventLoop& loop, HistoryRecorder& recorder);

// Runs a test on a started cluster: creates the schema, runs the workload and the nemesis, heals
// all faults, and runs the final reads. Throws InterruptedError, HarnessError, or InputError for a
// table option that the cluster rejects.
void execute_test(const TestConfig& config, ClusterSession& session, HistoryRecorder& recorder,
                  Timestamp epoch, const ProgressCallback& progress = {});

}  // namespace faultline
