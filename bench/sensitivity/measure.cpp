#include "bench/sensitivity/measure.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/errors.h"
#include "base/random.h"
#include "databases/databases.h"
#include "runner/run.h"

namespace faultline::bench {
namespace {

std::string format_witnesses(const Result& result) {
  std::string text;
  for (const Anomaly& anomaly : result.anomalies) {
    for (const Witness& witness : anomaly.witnesses) {
      text += fmt::format("\n  {}:{}. {} {}", anomaly.name, anomaly.cause, witness.text,
                          witness.explanation);
    }
  }
  return text;
}

// Only `key`'s operations, so that the few witnesses that a check keeps are the planted ones.
History select_key(const History& history, const std::vector<const Operation*>& key) {
  History selected{.setup = history.setup,
                   .actions = history.actions,
                   .key_count = history.key_count,
                   .end_time = history.end_time,
                   .lists = history.lists,
                   .errors = history.errors};
  for (const Operation* op : key) selected.operations.push_back(*op);
  return selected;
}

}  // namespace

const std::vector<FaultProfile>& get_fault_profiles() {
  static const std::vector<FaultProfile> profiles{
      {"Default faults, periodic", {{"set", "commitlog_sync=periodic"}}, 95},
      {"All faults, batch", {{"nemesis", "all"}, {"set", "commitlog_sync=batch"}}, 95},
      {"All faults, periodic", {{"nemesis", "all"}, {"set", "commitlog_sync=periodic"}}, 40},
  };
  return profiles;
}

const History& SensitivityBenchmark::get_history(std::string_view workload,
                                                 const FaultProfile& profile, int seed) {
  const std::string name = fmt::format("{}, {}, seed {}", workload, profile.title, seed);
  if (const auto cached = histories_.find(name); cached != histories_.end()) return cached->second;
  Arguments arguments;
  for (const auto& [flag, value] : profile.flags) arguments.set_value(flag, value);
  arguments.set_value("workload", std::string(workload));
  arguments.set_value("seed", std::to_string(seed));
  const History& history = histories_[name] =
      run_in_memory(make_test_config(parse_test_options(arguments)));
  if (check_workload_history(history).verdict == Verdict::invalid) {
    throw HarnessError(name + " is invalid with nothing planted");
  }
  return history;
}

SensitivityResult SensitivityBenchmark::measure_mutation(const AnomalyMutation& mutation,
                                                         std::string_view workload,
                                                         const FaultProfile& profile) {
  SensitivityResult sensitivity;
  for (int seed = 1; seed <= seed_count_; ++seed) {
    const History& history = get_history(workload, profile, seed);
    std::vector<std::vector<const Operation*>> by_key(history.key_count);
    std::vector<const Operation*> reads;
    for (const Operation& op : history.operations) {
      by_key[op.key].push_back(&op);
      if (op.is_read() && op.is_ok()) reads.push_back(&op);
    }
    Random(seed).shuffle(reads);
    std::map<Key, History> unedited;
    // If a run has too few suitable reads, the next run makes up the difference.
    for (const Operation* chosen : reads) {
      if (sensitivity.planted_count == seed * mutations_per_seed_) break;
      if (!unedited.contains(chosen->key)) {
        unedited[chosen->key] = select_key(history, by_key[chosen->key]);
      }
      History& edited = unedited[chosen->key];
      std::vector<Operation*> key;
      for (Operation& op : edited.operations) key.push_back(&op);
      Operation& read = *std::ranges::find(edited.operations, chosen->index, &Operation::index);
      if (!mutation.apply(edited, key, read)) continue;

      ++sensitivity.planted_count;
      const Result result = check_workload_history(edited);
      if (result.verdict == Verdict::invalid) {
        ++sensitivity.forbidden_count;
      } else {
        sensitivity.allowed.push_back(
            fmt::format("seed {}, op {}{}", seed, read.index, format_witnesses(result)));
      }
      unedited.erase(chosen->key);
    }
  }
  return sensitivity;
}

}  // namespace faultline::bench
