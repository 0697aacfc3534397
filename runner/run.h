#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

#include "history/history.h"
#include "history/result.h"
#include "runner/cluster_session.h"
#include "runner/run_abort.h"
#include "runner/test_config.h"
#include "runner/test_executor.h"

namespace faultline {

// What `record_test` does with its session after a test that completes.
enum class SessionClosePolicy : bool { close_session, keep_session };

// Starts the cluster, runs the test, checks the history and writes a new run directory in
// `output_directory`. After SIGINT the partial history is checked, and the reason is `interrupted`
// unless the verdict is invalid. On a harness failure it saves what it can, and throws. `amend` may
// modify the result before it is saved.
Result run_test(const TestConfig& config, const std::filesystem::path& output_directory,
                const std::function<void(Result&)>& amend = {});

// Runs a test without writing files, for `hunt` and `matrix`. Thread-safe. The second form starts
// `session` if necessary, and leaves it open.
History run_in_memory(const TestConfig& config);
History run_in_memory(const TestConfig& config, ClusterSession& session);

// Starts `session` if necessary, runs the test, and writes its history to `history_file`. The nodes
// log to the directory of that file. A test that ends early and an existing cluster always close
// `session`. Returns the last abort that was recorded, which is `not-recovered` if closing failed.
std::optional<RunAbort> record_test(const TestConfig& config, ClusterSession& session,
                                    const std::filesystem::path& history_file,
                                    const ProgressCallback& progress,
                                    SessionClosePolicy after_test);

// Runs the checks of the history's workload. `forbid` overrides the run's own `--forbid`.
Result check_workload_history(const History& history,
                              const std::optional<std::string>& forbid = std::nullopt);

// Reads and checks a run directory or its history.jsonl. Writes only check.html. Throws InputError.
Result check_stored_run(const std::filesystem::path& path,
                        const std::optional<std::string>& forbid = std::nullopt);

}  // namespace faultline
