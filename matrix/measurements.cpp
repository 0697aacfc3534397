#include "matrix/measurements.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/quantile.h"
#include "base/text.h"
#include "runner/run.h"

namespace faultline {
namespace {

using Report = MatrixReport;

bool is_checked(const Trial& trial) {
  return trial.phase == TrialPhase::healthy || trial.phase == TrialPhase::partitioned;
}

std::size_t find_level_index(const std::vector<ConsistencyLevel>& levels, ConsistencyLevel level) {
  return std::ranges::find(levels, level) - levels.begin();
}

void add_latencies(std::vector<Report::LevelStatistics>& level_statistics,
                   const std::vector<ConsistencyLevel>& levels, bool is_read,
                   const ExperimentResult& experiment) {
  std::vector<std::vector<Duration>> by_level(levels.size());
  std::map<std::string_view, std::map<std::string_view, std::vector<Duration>>>
      by_canonical_level_and_dc;
  for (const Operation& op : experiment.history.operations) {
    if (op.is_read() != is_read || op.is_final || !op.is_ok() ||
        experiment.trials[op.key].phase != TrialPhase::healthy)
      continue;
    const std::size_t index = find_level_index(levels, op.level);
    const std::string& dc = experiment.history.setup.layout[op.node].dc;
    const Duration latency = op.completion_time - op.invocation_time;
    by_level[index].push_back(latency);
    by_canonical_level_and_dc[level_statistics[index].canonical_name][dc].push_back(latency);
  }
  for (std::size_t index = 0; index < levels.size(); ++index) {
    Report::LevelStatistics& statistics = level_statistics[index];
    if (by_level[index].empty()) {
      throw HarnessError(fmt::format("no {} at {} succeeded on the healthy cluster",
                                     is_read ? "read" : "write", statistics.name));
    }
    statistics.p50 = compute_quantile(by_level[index], 0.5);
    statistics.p99 = compute_quantile(by_level[index], 0.99);
    auto& by_dc = by_canonical_level_and_dc[statistics.canonical_name];
    for (auto& [dc, samples] : by_dc)
      statistics.latency += compute_quantile(samples, 0.5) / std::ssize(by_dc);
  }
}

void add_outage_results(Report& report, const std::vector<ConsistencyLevel>& levels, bool is_read,
                        const ExperimentResult& experiment, const QuorumModel& model) {
  std::vector<Report::LevelStatistics>& level_statistics = is_read ? report.reads : report.writes;
  for (const Operation& op : experiment.history.operations) {
    const Trial& trial = experiment.trials[op.key];
    if (trial.phase != TrialPhase::outage || op.is_read() != is_read) continue;
    auto& success_rate =
        level_statistics[find_level_index(levels, op.level)].outages[trial.group].success_rate;
    if (!success_rate) success_rate.emplace();
    success_rate->add_sample(op.is_ok());
  }
  for (std::size_t index = 0; index < levels.size(); ++index) {
    const ConsistencyLevel level = levels[index];
    for (const OutageScope scope : all_scopes) {
      const auto& success_rate =
          level_statistics[index].outages[static_cast<std::size_t>(scope)].success_rate;
      if (!success_rate) continue;
      // Clients that fail over may reach a better datacenter than the worst, which the model uses.
      const double lost = model.get_unavailable_fraction(level, model.get_worst_outage(scope));
      const bool must_fail = lost == 1 && !(is_local(level) && model.get_client_dcs().size() > 1 &&
                                            scope == OutageScope::dc);
      const bool matches_model = success_rate->count > 0 ? !must_fail : lost > 0;
      if (matches_model) continue;
      report.contradictions.push_back(
          fmt::format("With a {} down, {} of {} at {} succeeded, but the model predicts that {}.",
                      get_name(scope), success_rate->count,
                      format_count(success_rate->total, is_read ? "read" : "write"),
                      get_name(level), lost == 0 ? "all can" : "none can"));
    }
  }
}

// Counts the reads in `history`, which holds only the trials of `cell`.
void count_reads(Report::Cell& cell, const History& history, const std::vector<Trial>& trials) {
  struct TrialKeyState {
    const Operation* write = nullptr;
    bool was_read = false;
  };
  const Layout& layout = history.setup.layout;
  std::map<Key, TrialKeyState> keys;
  for (const Operation& op : history.operations) {
    TrialKeyState& key = keys[op.key];
    if (!op.is_read()) key.write = &op;
    if (!op.is_read() || op.is_final) continue;
    const bool is_first = !std::exchange(key.was_read, true);
    if (!op.is_ok()) continue;
    ++cell.read_count;
    const bool follows_write = key.write->is_ok() && key.write->end_index < op.index;
    const bool is_same_client = op.process == key.write->process;
    const bool is_same_dc = layout[op.node].dc == layout[key.write->node].dc;
    for (Report::GuaranteeResult& guarantee : cell.guarantees) {
      bool could_detect = follows_write;
      if (guarantee.anomaly == anomaly::non_monotonic_read.name) {
        could_detect = !is_first;
      } else if (guarantee.anomaly == anomaly::own_write_missed.name) {
        could_detect = is_same_client;
      } else if (guarantee.anomaly == anomaly::cross_dc_gap.name) {
        could_detect = follows_write && !is_same_dc && !is_same_client;
      }
      guarantee.observed.total += could_detect ? 1 : 0;
    }
    if (is_first && follows_write && trials[op.key].phase == TrialPhase::healthy) {
      auto& point = *std::ranges::find(cell.staleness, trials[op.key].read_delay,
                                       &Report::StalenessSample::delay);
      (is_same_dc ? point.same_dc : point.other_dc).add_sample(op.value != key.write->value);
    }
  }
}

}  // namespace

Report::Anomaly& add_anomaly(Report::Cell& cell, const Anomaly& observed, bool is_possible) {
  const AnomalyKind& kind = **std::ranges::find(anomaly::all, observed.name, &AnomalyKind::name);
  auto entry = std::ranges::find_if(cell.anomalies, [&](const Report::Anomaly& other) {
    return other.name == observed.name && other.cause == observed.cause;
  });
  if (entry == cell.anomalies.end()) {
    entry = cell.anomalies.insert(
        entry, {.name = observed.name,
                .cause = observed.cause,
                .allowed = is_possible,
                .witness = observed.witnesses.empty() ? ""
                                                      : observed.witnesses[0].text + " " +
                                                            observed.witnesses[0].explanation});
  }
  entry->count += observed.count;
  for (Report::GuaranteeResult& guarantee : cell.guarantees) {
    if (guarantee.anomaly == kind.name ||
        (kind.special_case_of != nullptr && guarantee.anomaly == kind.special_case_of->name)) {
      guarantee.observed.count += observed.count;
    }
  }
  return *entry;
}

void add_anomaly_contradictions(Report& report) {
  for (const Report::Cell& cell : report.cells) {
    for (const Report::Anomaly& anomaly : cell.anomalies) {
      if (anomaly.allowed) continue;
      report.contradictions.push_back(
          fmt::format("{} showed {} {}, which the model rules out. {}", report.format_pair(cell),
                      anomaly.name, format_count(anomaly.count, "time"), anomaly.witness));
    }
  }
}

// Trials share no key, so the operations of each cell form a history that can be checked alone.
void add_measurements(Report& report, const ComparedLevels& levels,
                      const ExperimentResult& experiment, const TestConfig& test,
                      const QuorumModel& model, const ConsistencyRequirements& requirements) {
  add_latencies(report.writes, levels.writes, false, experiment);
  add_latencies(report.reads, levels.reads, true, experiment);
  add_outage_results(report, levels.writes, false, experiment, model);
  add_outage_results(report, levels.reads, true, experiment, model);

  std::map<std::pair<std::size_t, TrialPhase>, std::deque<Operation>> operations_by_group;
  for (const Operation& op : experiment.history.operations) {
    if (const Trial& trial = experiment.trials[op.key]; is_checked(trial))
      operations_by_group[{trial.group, trial.phase}].push_back(op);
  }
  for (Report::Cell& cell : report.cells) {
    cell.latency =
        report.weigh_latencies(report.get_write(cell).latency, report.get_read(cell).latency);
    for (const Duration delay : get_read_delays(test)) cell.staleness.push_back({delay});
  }
  History group_history = experiment.history;
  // So that failed operations do not affect the verdict.
  group_history.setup.existing_cluster = false;
  for (auto& [group, operations] : operations_by_group) {
    Report::Cell& cell = report.cells[group.first];
    group_history.operations = std::move(operations);
    count_reads(cell, group_history, experiment.trials);
    const auto possible_anomalies =
        requirements.find_possible_anomalies(model, levels.get_pair(cell));
    for (const Anomaly& observed : check_workload_history(group_history, "").anomalies) {
      const bool is_possible = observed.allowed && contains(possible_anomalies, observed.name,
                                                            [](const PossibleAnomaly& possible) {
                                                              return possible.kind->name;
                                                            });
      Report::Anomaly& entry = add_anomaly(cell, observed, is_possible);
      if (group.second == TrialPhase::healthy) entry.healthy_count += observed.count;
    }
  }
  add_anomaly_contradictions(report);
}

}  // namespace faultline
