#include "search/shrink/steps.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "base/progress.h"
#include "base/text.h"
#include "cluster/default_settings.h"
#include "scenario_engine/execution/script_interpreter.h"
#include "scenario_engine/script/reader.h"
#include "scenario_engine/script/writer.h"
#include "search/first_success.h"
#include "search/shrink/candidates.h"
#include "search/shrink/reduction.h"
#include "search/shrink/sequence_executor.h"
#include "search/shrink/sequence_generator.h"

namespace faultline {
namespace {

// The candidates are the replays of each witness, then perturbed replays, then generated sequences.
constexpr std::size_t max_witness_count = 3;
constexpr std::uint64_t first_perturbed_count = 40;
constexpr std::uint64_t random_candidate_count = 300;
// A longer script may be a local minimum, so a few other candidates are reduced too.
constexpr std::size_t target_step_count = 8;
constexpr int max_reduction_count = 3;
// The default seed of a scenario.
constexpr std::uint64_t scenario_seed = 1;
// A sequence must fail under this many seeds, so that it does not depend on random latencies.
constexpr std::uint64_t timing_count = 3;

std::size_t count_steps(const scenario::Script& script) {
  return scenario::flatten_steps(script.steps).size();
}

class StepShrinker {
 public:
  StepShrinker(const TestConfig& test, const RecordedRun& run, const Anomaly& anomaly)
      : test_(test),
        anomaly_(anomaly),
        formatter_(test),
        // A script has other defaults than a run, so it must state the run's settings.
        run_settings_{add_defaults(test.cluster.settings, DefaultsProfile::stock),
                      test.table_options} {
    run_settings_.node_settings["num_tokens"] =
        std::to_string(test.cluster.layout.front().tokens.size());
    for (const Witness& witness : anomaly.witnesses) {
      if (timelines_.size() < max_witness_count)
        timelines_.push_back(extract_timeline(run, witness));
    }
  }

  std::optional<scenario::Script> find_shortest_script(unsigned thread_count) const {
    const std::uint64_t candidate_count = get_replay_count() + random_candidate_count;
    std::optional<scenario::Script> best;
    std::uint64_t next = 0;
    for (int count = 0; count < max_reduction_count; ++count) {
      const auto found =
          find_first_success(candidate_count - next, thread_count, [&](std::uint64_t index) {
            return is_reproducible(run_settings_, make_candidate(next + index),
                                   RecordedOrder::observed);
          });
      if (!found) break;
      next += *found + 1;
      const std::optional<scenario::Script> script = reduce_candidate(make_candidate(next - 1));
      if (script && (!best || count_steps(*script) < count_steps(*best)) &&
          is_valid_script(*script)) {
        best = script;
      }
      if (best && count_steps(*best) <= target_step_count) break;
    }
    return best;
  }

 private:
  std::uint64_t get_replay_count() const { return timelines_.size() * replay_form_count; }

  Sequence make_candidate(std::uint64_t index) const {
    const Timeline& timeline = timelines_.at(index % timelines_.size());
    if (index < get_replay_count()) return make_replay(timeline, index / timelines_.size());
    // Generated sequences start early, since they often succeed where the first variations fail.
    if (index < get_replay_count() + first_perturbed_count || Random(index).next_bool(1, 3)) {
      return make_perturbed_replay(timeline, Random(index).fork_generator());
    }
    return generate_sequence(test_, timeline, Random(index).fork_generator());
  }

  // Returns the script of `sequence` if its execution reproduces the anomaly.
  std::optional<scenario::Script> replay_sequence(const ReplaySettings& settings,
                                                  const Sequence& sequence, RecordedOrder order,
                                                  std::uint64_t seed) const {
    try {
      ReplayResult replay = execute_sequence(test_, formatter_, settings, sequence, order, seed);
      if (has_anomaly(replay.result, anomaly_)) return std::move(replay.script);
      return std::nullopt;
    } catch (const HarnessError&) {
      return std::nullopt;  // the cluster did not recover
    }
  }

  bool is_reproducible(const ReplaySettings& settings, const Sequence& sequence,
                       RecordedOrder order) const {
    for (std::uint64_t seed = scenario_seed; seed < scenario_seed + timing_count; ++seed) {
      if (!replay_sequence(settings, sequence, order, seed)) return false;
    }
    return true;
  }

  std::optional<scenario::Script> reduce_candidate(Sequence sequence) const {
    ReplaySettings settings = run_settings_;
    const auto reduce_steps = [&](RecordedOrder order) {
      sequence = reduce_sequence(sequence, [&](const Sequence& candidate) {
        show_progress("shrinking: " + format_count(candidate.size(), "step"));
        return is_reproducible(settings, candidate, order);
      });
    };
    // A replay with the run's timing relies on the observed order until its steps are sequential.
    const bool is_guaranteed = is_reproducible(settings, sequence, RecordedOrder::guaranteed);
    reduce_steps(is_guaranteed ? RecordedOrder::guaranteed : RecordedOrder::observed);
    if (!is_guaranteed && !is_reproducible(settings, sequence, RecordedOrder::guaranteed)) {
      return std::nullopt;
    }

    for (const auto member : {&ReplaySettings::node_settings, &ReplaySettings::table_options}) {
      for (const auto& [name, value] : run_settings_.*member) {
        ReplaySettings candidate = settings;
        (candidate.*member).erase(name);
        if (is_reproducible(candidate, sequence, RecordedOrder::guaranteed)) settings = candidate;
      }
    }
    reduce_steps(RecordedOrder::guaranteed);
    return replay_sequence(settings, sequence, RecordedOrder::guaranteed, scenario_seed);
  }

  // Runs the script as it will be read from its file.
  bool is_valid_script(scenario::Script script) const {
    try {
      script.steps = scenario::read_steps(scenario::to_table(script).require_member("steps"),
                                          scenario::make_cluster_config(script, {}).layout);
    } catch (const InputError&) {
      return false;
    }
    const auto is_reproduced = [&](const std::string& bug) {
      const ClusterConfig config{.target = test_.cluster.target, .seed = scenario_seed, .bug = bug};
      return scenario::run_script(script, config).verdict == Verdict::valid;
    };
    return is_reproduced(test_.cluster.bug) && (test_.cluster.bug.empty() || !is_reproduced(""));
  }

  const TestConfig& test_;
  const Anomaly& anomaly_;
  StatementFormatter formatter_;
  ReplaySettings run_settings_;
  std::vector<Timeline> timelines_;  // one for each witness
};

}  // namespace

bool has_anomaly(const Result& result, const Anomaly& anomaly) {
  if (result.verdict != Verdict::invalid) return false;
  const Anomaly& most_severe = result.anomalies.front();
  return most_severe.cause == anomaly.cause &&
         (anomaly.cause.empty() || most_severe.name == anomaly.name);
}

std::optional<scenario::Script> shrink_to_steps(const TestConfig& test, const RecordedRun& run,
                                                const Anomaly& anomaly, unsigned thread_count) {
  // Steps are CQL statements.
  if (test.workload->create_table == nullptr || anomaly.witnesses.empty()) return std::nullopt;
  show_progress("shrinking: replaying the run");
  try {
    return StepShrinker(test, run, anomaly).find_shortest_script(thread_count);
  } catch (const InputError&) {
    return std::nullopt;  // the simulator lacks a setting or a statement
  }
}

}  // namespace faultline
