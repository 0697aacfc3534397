#include "runner/run.h"

#include <chrono>
#include <exception>

#include <fmt/core.h>

#include "base/files.h"
#include "base/names.h"
#include "base/progress.h"
#include "base/stopwatch.h"
#include "cluster/errors.h"
#include "history/history_builder.h"
#include "history/history_reader.h"
#include "history/history_writer.h"
#include "runner/artifacts/run_directory.h"
#include "runner/artifacts/tracing.h"
#include "runner/existing_cluster.h"
#include "runner/test_executor.h"

namespace faultline {
namespace {

// Throttles updates, because a simulation reports progress thousands of times per second.
ProgressCallback make_terminal_progress_callback() {
  return [since_shown = Stopwatch()](const std::function<std::string()>& text) mutable {
    if (since_shown.get_elapsed_seconds() < 0.2) return;
    since_shown = {};
    show_progress(text());
  };
}

void record_abort(HistoryRecorder& recorder, Time now, const RunAbort& abort) {
  NemesisOperation operation{.name = std::string(action::abort),
                             .text = abort.note,
                             .start_time = now,
                             .abort_reason = abort.reason};
  try {
    recorder.record_action_start(operation);
  } catch (const HarnessError&) {
    if (!abort.error) throw;  // otherwise the first failure is the cause
  }
}

RunAbort make_cleanup_abort(const Status& close_status, const std::optional<RunAbort>& earlier) {
  RunAbort abort{Reason::not_recovered, close_status.get_message()};
  if (!earlier || !earlier->error) return abort;
  try {
    std::rethrow_exception(earlier->error);
  } catch (const std::exception& error) {
    abort.error = std::make_exception_ptr(
        ClusterDownError(abort.reason, fmt::format("{}. {}", error.what(), abort.note)));
  }
  return abort;
}

// A scenario's expected anomaly must not hide that its run was aborted, as by `not-recovered`.
void restore_abort_reason(const History& history, Result& result) {
  const auto& actions = history.actions;
  const auto abort =
      std::ranges::find(actions.rbegin(), actions.rend(), action::abort, &NemesisOperation::name);
  if (abort != actions.rend()) merge_verdicts(result, Verdict::unknown, abort->abort_reason);
}

Result read_and_check_history(const std::filesystem::path& file,
                              const std::optional<std::string>& forbid, History& history) {
  const Stopwatch parse_stopwatch;
  history = read_history(file);
  const double seconds = parse_stopwatch.get_elapsed_seconds();
  Result result = check_workload_history(history, forbid);
  result.seconds.parse = seconds;
  return result;
}

}  // namespace

Result run_test(const TestConfig& config, const std::filesystem::path& output_directory,
                const std::function<void(Result&)>& amend) {
  const Stopwatch run_stopwatch;
  const RunDirectory directory(output_directory, config.workload->name);
  write_file(directory.get_path() / "test.toml", format_test_toml(config));
  MessageSpool messages(directory.get_path());
  std::optional<RunAbort> abort;
  {
    ClusterSession session(config.cluster);
    // Messages are attributed by key text, which only the built-in workloads' tables have.
    if (config.workload->key_pattern.empty()) messages.subscribe_to(session.get_target());
    abort = record_test(config, session, directory.get_history_path(),
                        make_terminal_progress_callback(), SessionClosePolicy::close_session);
  }
  const std::exception_ptr failure = abort ? abort->error : nullptr;
  const double seconds = run_stopwatch.get_elapsed_seconds();

  // Checking the file rather than an in-memory copy keeps memory constant while recording, and uses
  // the same code path as `faultline check`.
  show_progress("checking");
  Result result;
  try {
    History history;
    result = read_and_check_history(directory.get_history_path(), std::nullopt, history);
    result.seconds.run = seconds;
    result.store = directory.get_path();
    if (amend && !failure) amend(result);
    restore_abort_reason(history, result);
    directory.save_result(
        result, {.history = &history, .traces = trace_witnesses(result, history, messages)});
  } catch (const HarnessError&) {
    if (!failure) throw;
  }
  if (failure) std::rethrow_exception(failure);
  return result;
}

History run_in_memory(const TestConfig& config) {
  ClusterSession session(config.cluster);
  return run_in_memory(config, session);
}

History run_in_memory(const TestConfig& config, ClusterSession& session) {
  HistoryBuilder history;
  const Timestamp epoch = open_history(config, session.get_loop(), history);
  session.start_cluster();
  execute_test(config, session, history, epoch);
  return history.take_history();
}

std::optional<RunAbort> record_test(const TestConfig& config, ClusterSession& session,
                                    const std::filesystem::path& history_file,
                                    const ProgressCallback& progress,
                                    SessionClosePolicy after_test) {
  HistoryWriter file(history_file);
  std::unique_ptr<HistoryRecorder> wrapper;
  if (config.cluster.existing)
    wrapper = make_existing_cluster_recorder(config, session.get_target(), file);
  HistoryRecorder& history = wrapper ? *wrapper : file;
  const Timestamp epoch = open_history(config, session.get_loop(), history);
  std::optional<RunAbort> abort = catch_abort(
      [&] {
        session.start_cluster(history_file.parent_path());
        execute_test(config, session, history, epoch, progress);
      },
      "The run was interrupted, and was checked as far as it got.");
  if (abort) record_abort(history, session.get_loop().get_time(), *abort);
  if (after_test == SessionClosePolicy::keep_session && !abort && session.is_reusable())
    return abort;

  const Status close_status = session.close_session();
  if (close_status.is_ok()) return abort;
  abort = make_cleanup_abort(close_status, abort);
  record_abort(history, session.get_loop().get_time(), *abort);
  return abort;
}

Result check_workload_history(const History& history, const std::optional<std::string>& forbid) {
  const Stopwatch check_stopwatch;
  const TestMetadata& metadata = history.setup;
  const WorkloadChecks& checks = find_workload_checks(metadata);
  Result result =
      check_history(history, checks, ForbiddenAnomalies(forbid.value_or(metadata.forbid)));
  result.seconds.check = check_stopwatch.get_elapsed_seconds();
  return result;
}

Result check_stored_run(const std::filesystem::path& path,
                        const std::optional<std::string>& forbid) {
  const bool is_run_directory = is_directory(path);
  History history;
  const std::filesystem::path file = is_run_directory ? path / "history.jsonl" : path;
  Result result = read_and_check_history(file, forbid, history);
  result.store = is_run_directory ? path : path.parent_path();
  write_check_report(result, history, file);
  return result;
}

}  // namespace faultline
