#include "matrix/reproduction_command.h"

#include <algorithm>

#include "base/contains.h"
#include "databases/databases.h"
#include "runner/flags.h"
#include "runner/run.h"

namespace faultline {
namespace {

constexpr int max_seed = 6;

std::string format_run_command(const TestOptions& options) {
  return "faultline run " + format_flags(options);
}

std::string get_outage_fault(const Layout& layout, OutageScope scope) {
  const auto has_multiple = [&](auto member) {
    return std::ranges::any_of(
        layout, [&](const NodeInfo& node) { return node.*member != layout.front().*member; });
  };
  if (scope == OutageScope::node) return "kill:one";
  if (scope == OutageScope::rack && has_multiple(&NodeInfo::rack)) return "outage:rack";
  return has_multiple(&NodeInfo::dc) ? "outage:dc" : "kill:all";
}

std::vector<std::string> get_faults_for_cause(const Cause* cause) {
  if (cause == &cause::clock_skew) return {"clock"};
  if (cause == &cause::gc_grace_passed) return {std::string("partition"), std::string("admin")};
  if (cause == &cause::unsynced_commit_log) return {"power-loss"};
  return {"partition"};
}

// Selects the workload that checks for `kind`, and the faults that produce `cause`.
void configure_for_anomaly(TestOptions& options, const AnomalyKind& kind, const Cause* cause) {
  const auto workload = std::ranges::find_if(get_workloads(), [&](const Workload& candidate) {
    return contains(candidate.checks.checked_kinds, &kind);
  });
  const bool has_custom_workload = options.workload.has_value();
  if (!has_custom_workload && workload != get_workloads().end() &&
      workload != get_workloads().begin())
    options.workload = workload->name;
  options.faults = get_faults_for_cause(cause);
  if (cause == &cause::gc_grace_passed) {
    if (!has_custom_workload) options.workload = "delete";
    options.settings.table["gc_grace_seconds"] = "2";
  }
  options.forbid = kind.name;
}

std::string find_anomaly_command(TestOptions options, const AnomalyKind& kind,
                                 const Cause* cause) try {
  configure_for_anomaly(options, kind, cause);
  for (int seed = 1; seed <= max_seed; ++seed) {
    options.seed = seed;
    TestOptions simulated = options;
    simulated.target = "sim";
    const Result result = check_workload_history(run_in_memory(make_test_config(simulated)));
    if (std::ranges::any_of(result.anomalies, [&](const Anomaly& observed) {
          return !observed.allowed && !observed.cause.empty();
        })) {
      return format_run_command(options);
    }
  }
  return "";
} catch (const InputError&) {  // the simulator lacks a setting, a fault or the workload
  return "";
}

}  // namespace

std::string find_reproduction_command(const MatrixCluster& cluster, LevelPair pair,
                                      const std::vector<UnmetRequirement>& unmet_requirements) {
  TestOptions options = cluster.run_options;
  options.read_fraction.reset();
  options.bug.reset();
  options.write_consistency = pair.write;
  options.read_consistency = pair.read;
  for (const UnmetRequirement& unmet : unmet_requirements) {
    if (unmet.kind == nullptr) {
      options.faults = std::vector{get_outage_fault(cluster.test.cluster.layout, unmet.scope)};
      return format_run_command(options);
    }
    // `run` pins a client to one coordinator, where it rarely misses its own write. Reads by other
    // clients show the same lack of overlap.
    for (const AnomalyKind* kind : {unmet.kind, unmet.kind->special_case_of}) {
      if (kind == nullptr) continue;
      if (std::string command = find_anomaly_command(options, *kind, unmet.cause); !command.empty())
        return command;
    }
  }
  return "";
}

}  // namespace faultline
