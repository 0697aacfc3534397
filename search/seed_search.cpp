#include "search/seed_search.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/progress.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "checker/required_guarantees.h"
#include "runner/artifacts/run_directory.h"
#include "runner/flags.h"
#include "runner/run.h"
#include "search/first_success.h"
#include "search/search_statistics.h"
#include "search/seed_runner.h"
#include "search/shrink/shrink.h"
#include "search/test_options_generator.h"

namespace faultline {
namespace {

// With neither --seeds nor --time-limit.
constexpr std::uint64_t default_simulated_seed_count = 5000;
constexpr std::uint64_t default_real_seed_count = 10;
// Real nodes occasionally fail to start. This many consecutive failures end the hunt.
constexpr int max_consecutive_failures = 3;
constexpr std::uint64_t seeds_per_progress_update = 16;
constexpr std::string_view hunt_interrupt_note = "The hunt was interrupted.";

// Returns whether the next seed may succeed after `abort`. It would not after an error in the
// user's input, and a cluster that is locked or unhealthy must be left alone.
bool is_transient(const RunAbort& abort) {
  if (abort.reason != Reason::harness_failed || !abort.error) return false;
  try {
    std::rethrow_exception(abort.error);
  } catch (const HarnessError&) {
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

class SeedSearch {
 public:
  SeedSearch(const Database& database, const SearchOptions& options)
      : database_(database),
        options_(options),
        space_(discover_search_space(database, options.test_options)) {}

  Result run_search() {
    // Also reports conflicting options before any directory is created.
    target_ = generate_test(0).cluster.target;
    const bool is_simulated = space_.profile.capabilities.contains(Capability::virtual_time);
    const std::uint64_t default_seed_count =
        is_simulated ? default_simulated_seed_count : default_real_seed_count;
    seed_count_ =
        options_.seed_count.value_or(options_.time_limit ? UINT32_MAX : default_seed_count);
    return is_simulated ? run_in_simulation() : run_in_real_time();
  }

 private:
  TestConfig generate_test(std::uint64_t index) const {
    const std::uint64_t seed = options_.first_seed + index * options_.stride;
    return resolve_test_config(generate_test_options(space_, seed), space_.environment);
  }

  bool should_continue() const {
    return !abort_ && (!options_.time_limit ||
                       stopwatch_.get_elapsed_seconds() < to_seconds(*options_.time_limit));
  }

  std::optional<std::uint64_t> search_seeds(unsigned thread_count,
                                            const std::function<bool(std::uint64_t)>& attempt) {
    std::optional<std::uint64_t> found;
    const auto search = [&] {
      found = find_first_success(seed_count_, thread_count, attempt,
                                 [this] { return should_continue(); });
    };
    if (auto abort = catch_abort(search, hunt_interrupt_note)) abort_ = std::move(abort);
    return found;
  }

  Result run_in_simulation() {
    const auto found = search_seeds(options_.thread_count, [this](std::uint64_t index) {
      const SeedRun run = simulate_seed(generate_test(index));
      statistics_.add_run(run.result, run.coverage);
      if (statistics_.get_seed_count() % seeds_per_progress_update == 0)
        show_progress("hunting: " + statistics_.format_progress());
      return run.result.verdict == Verdict::invalid;
    });
    if (!found) return report_no_anomaly(RunDirectory(options_.store, "hunt"));
    // A seed is deterministic, so run it again to write the run directory.
    const TestConfig test = generate_test(*found);
    return run_test(test, options_.store, [&](Result& result) {
      report_anomaly(test, result, [&] { return record_run(test, result.store); });
    });
  }

  Result run_in_real_time() {
    const RunDirectory directory(options_.store, "hunt");
    SeedRun latest;
    std::optional<std::uint64_t> found;
    {
      RealTimeSeedRunner runner(directory.get_path());
      found = search_seeds(1, [&](std::uint64_t index) {
        // Each test on an existing cluster needs a new run name and its current ring and clocks.
        if (index > 0 && space_.profile.is_existing_cluster)
          space_ = discover_search_space(database_, options_.test_options);
        latest = runner.run_seed(generate_test(index));
        return record_real_time_run(latest);
      });
    }
    if (!found) return report_no_anomaly(directory);
    latest.result.store = directory.get_path();
    report_anomaly(generate_test(*found), latest.result,
                   [&] { return RecordedRun{latest.history, latest.faults}; });
    directory.save_result(latest.result, {.history = &latest.history});
    return latest.result;
  }

  // Returns whether `run` has a forbidden anomaly. Sets `abort_` if the hunt cannot continue.
  bool record_real_time_run(const SeedRun& run) {
    if (run.abort && run.abort->reason == Reason::interrupted) {
      abort_ = {Reason::interrupted, std::string(hunt_interrupt_note)};
      return false;
    }
    consecutive_failure_count_ = run.abort ? consecutive_failure_count_ + 1 : 0;
    if (run.abort) {
      print_to_stderr(fmt::format("seed {}: {}", run.history.setup.seed, run.abort->note));
      if (!is_transient(*run.abort) || consecutive_failure_count_ == max_consecutive_failures)
        abort_ = run.abort;
    }
    statistics_.add_run(run.result, run.coverage);
    print_to_stderr(fmt::format("{}: {}", get_name(run.result.verdict), run.result.command));
    return run.result.verdict == Verdict::invalid;
  }

  void report_anomaly(const TestConfig& test, Result& result,
                      const std::function<RecordedRun()>& get_run) const {
    const double seconds = stopwatch_.get_elapsed_seconds();
    result.notes.push_back(
        fmt::format("Found by seed {}, after {} and {:.1f} s.", test.cluster.seed,
                    format_count(statistics_.get_seed_count(), "seed"), seconds));
    if (test.cluster.existing) {
      result.notes.emplace_back(
          "The run was not shrunk, because scenario steps do not run on an existing cluster.");
    } else {
      write_shrunk_scenario(test, get_run(), result);
    }
    statistics_.add_coverage_notes(result);
    result.seconds.run = seconds;
  }

  void write_shrunk_scenario(const TestConfig& test, const RecordedRun& run, Result& result) const {
    const std::string file = std::filesystem::path(result.store) / "scenario.toml";
    const ShrinkResult shrunk = shrink_failure(test, run, result, options_.thread_count);
    write_file(file, shrunk.toml);
    result.ensure_details<SearchDetails>().scenario_file = file;
    const std::string flags =
        format_flags({.target = options_.test_options.target, .bug = options_.test_options.bug});
    result.notes.emplace_back(trim_whitespace(fmt::format(
        "Shrunk to {}: faultline run {} {}", shrunk.size, quote_shell_argument(file), flags)));
  }

  // Rethrows the error that ended the hunt, if any, after saving the result.
  Result report_no_anomaly(const RunDirectory& directory) const {
    Result result = statistics_.get_total();
    result.name = "hunt";
    result.target = target_;
    result.seed = options_.first_seed;
    result.command = options_.command;
    result.summary = fmt::format("no forbidden anomaly in {} on {}",
                                 format_count(statistics_.get_seed_count(), "seed"), target_);
    const ForbiddenAnomalies forbidden(options_.test_options.forbid.value_or(""));
    for (std::string& note : describe_untested(forbidden, result.guarantees))
      mark_inconclusive(result, Reason::not_tested, std::move(note));
    if (abort_) apply_abort(*abort_, result);
    statistics_.add_coverage_notes(result);
    result.seconds.run = stopwatch_.get_elapsed_seconds();
    directory.save_result(result);
    if (abort_ && abort_->error) std::rethrow_exception(abort_->error);
    return result;
  }

  const Database& database_;
  const SearchOptions& options_;
  const Stopwatch stopwatch_;
  SearchSpace space_;
  std::string target_;
  std::uint64_t seed_count_ = 0;
  SearchStatistics statistics_;
  int consecutive_failure_count_ = 0;
  std::optional<RunAbort> abort_;  // never written while several threads search
};

}  // namespace

Result run_seed_search(const Database& database, const SearchOptions& options) {
  return SeedSearch(database, options).run_search();
}

}  // namespace faultline
