#include "search/shrink/shrink.h"

#include <string>
#include <vector>

#include <fmt/core.h>

#include "base/interrupt.h"
#include "base/progress.h"
#include "base/text.h"
#include "config/toml_value.h"
#include "runner/flags.h"
#include "runner/run.h"
#include "scenario_engine/script/writer.h"
#include "search/first_success.h"
#include "search/shrink/steps.h"

namespace faultline {
namespace {

// Changing any flag changes the entire run, so each change gets several seeds to reproduce the
// anomaly.
constexpr std::uint64_t seeds_per_change = 12;
constexpr std::uint64_t min_operation_count = 20;

// Makes a simulated run shorter and its faults fewer.
class FlagShrinker {
 public:
  FlagShrinker(const TestConfig& test, const Result& found, unsigned thread_count)
      : test_(test),
        result_(found),
        anomaly_(found.anomalies.front()),
        thread_count_(thread_count) {}

  void run_reduction() {
    const std::vector<std::string> faults =
        test_.effective_options.faults.value_or(std::vector<std::string>());
    for (const std::string& fault : faults) {
      TestOptions options = test_.effective_options;
      std::erase(*options.faults, fault);
      if (!options.faults->empty()) try_options(options);
    }
    while (test_.load.time_limit > 1s) {
      TestOptions options = test_.effective_options;
      options.time_limit = *test_.load.time_limit / 2;
      if (!try_options(options)) break;
    }
    while (test_.load.operation_limit > min_operation_count) {
      TestOptions options = test_.effective_options;
      options.operation_limit = *test_.load.operation_limit / 2;
      if (!try_options(options)) break;
    }
  }

  ShrinkResult format_scenario() const {
    TestOptions options = test_.effective_options;
    options.bug.reset();
    options.target.reset();
    std::vector<TomlValue> expected;
    for (const Anomaly& anomaly : result_.anomalies) {
      if (anomaly.allowed) continue;
      expected.push_back(TomlValue::make_text(
          anomaly.name + ":" + (anomaly.cause.empty() ? "unexplained" : anomaly.cause)));
    }
    TomlValue metadata;
    metadata.add_member("title", TomlValue::make_text(fmt::format("{} in the {} workload",
                                                                  result_.anomalies.front().name,
                                                                  test_.workload->name)));
    metadata.add_member("expect", TomlValue::make_list(expected));
    const OutcomeCounts& ops = result_.ops;
    return {format_flags_as_toml(options) + format_toml_document(metadata),
            "a run of " + format_count(ops.ok + ops.fail + ops.info, "operation")};
  }

 private:
  bool try_options(const TestOptions& options) {
    show_progress("shrinking: " + format_flags(options));
    const auto make_variant = [&](std::uint64_t index) {
      TestOptions variant = options;
      variant.seed = test_.cluster.seed + index;
      return resolve_test_config(variant, test_.environment);
    };
    const auto number =
        find_first_success(seeds_per_change, thread_count_, [&](std::uint64_t index) {
          try {
            // The scenario of an inconclusive run would be undecided once the bug is fixed.
            const Result result = check_workload_history(run_in_memory(make_variant(index)));
            return has_anomaly(result, anomaly_) && result.inconclusive_reason == Reason::none;
          } catch (const HarnessError&) {
            return false;
          }
        });
    if (!number) return false;
    const TestConfig test = make_variant(*number);
    result_ = check_workload_history(run_in_memory(test));
    test_ = test;
    return true;
  }

  TestConfig test_;
  Result result_;
  Anomaly anomaly_;
  unsigned thread_count_;
};

}  // namespace

ShrinkResult shrink_failure(const TestConfig& test, const RecordedRun& run, const Result& found,
                            unsigned thread_count) {
  FlagShrinker flags(test, found, thread_count);
  try {
    if (const auto script = shrink_to_steps(test, run, found.anomalies.front(), thread_count)) {
      return {scenario::to_toml(*script),
              format_count(scenario::flatten_steps(script->steps).size(), "step")};
    }
    if (get_target_profile(test.cluster).capabilities.contains(Capability::virtual_time))
      flags.run_reduction();
  } catch (const InterruptedError&) {
    clear_interrupt();
  }
  return flags.format_scenario();
}

}  // namespace faultline
