#pragma once

#include <memory>
#include <string>

#include "history/history_recorder.h"
#include "runner/test_config.h"

namespace faultline {

// Returns a recorder that forwards to `output` and adds data from the running cluster: the table
// options in its schema, and restarts by a supervisor. It defers the metadata until the first
// event, because the tables do not exist earlier.
std::unique_ptr<HistoryRecorder> make_existing_cluster_recorder(const TestConfig& config,
                                                                Target& target,
                                                                HistoryRecorder& output);

// Returns the output of `--dry-run`.
std::string format_dry_run(const TestConfig& config);

}  // namespace faultline
