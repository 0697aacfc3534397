#include "search/seed_runner.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/files.h"
#include "base/interrupt.h"
#include "base/progress.h"
#include "history/history_reader.h"
#include "runner/database.h"
#include "runner/flags.h"
#include "runner/run.h"

namespace faultline {
namespace {

Result check_seed(const History& history) {
  Result result = check_workload_history(history);
  if (result.reason == Reason::not_tested) result.verdict = Verdict::valid;
  return result;
}

// A coordinator's timestamps stay ahead after its clock is reset, which the next history could not
// explain. After a membership change, the ring differs from the next test's layout.
bool has_lasting_effects(const History& history) {
  return std::ranges::any_of(history.actions, [](const NemesisOperation& action) {
    return action.name == action::node_clock || action.fault == fault::membership;
  });
}

}  // namespace

SeedRun simulate_seed(const TestConfig& test) {
  ClusterSession session(test.cluster);
  SeedRun run;
  try {
    run.history = run_in_memory(test, session);
  } catch (const InterruptedError&) {
    throw;
  } catch (const std::exception& error) {
    throw HarnessError(fmt::format("{}\nReproduce: faultline run {}", error.what(),
                                   format_flags(test.specified_options)));
  }
  run.result = check_seed(run.history);
  run.coverage = session.take_coverage_counts();
  return run;
}

SeedRun RealTimeSeedRunner::run_seed(TestConfig test) {
  write_file(directory_ / "test.toml", format_test_toml(test));
  // Only a keyspace isolates a test from the data of earlier ones. An existing cluster names and
  // drops its keyspace itself.
  const bool can_share_cluster = test.get_database().get_traits().supports_cql &&
                                 !get_target_profile(test.cluster).is_existing_cluster;
  if (can_share_cluster) test.keyspace += fmt::format("_{}", test.cluster.seed);
  const auto show_seed_progress = [&](const std::function<std::string()>& text) {
    show_progress(fmt::format("seed {}, {}, {}", test.cluster.seed, test.workload->name, text()));
  };

  std::unique_ptr<ClusterSession> session = pool_.acquire_session(test.cluster);
  const std::filesystem::path history_file = directory_ / "history.jsonl";
  SeedRun run;
  run.abort = record_test(test, *session, history_file, show_seed_progress,
                          SessionClosePolicy::keep_session);
  if (session->is_reusable()) run.coverage = session->take_coverage_counts();
  run.history = read_history(history_file);
  run.faults = session->get_last_test_faults();
  run.result = check_seed(run.history);
  if (can_share_cluster && run.result.verdict == Verdict::valid &&
      !has_lasting_effects(run.history)) {
    pool_.release_session(std::move(session),
                          {.keyspace_to_drop = test.keyspace, .allows_pending_hints = true});
  }
  return run;
}

}  // namespace faultline
