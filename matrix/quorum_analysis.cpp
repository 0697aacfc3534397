#include "matrix/quorum_analysis.h"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/progress.h"
#include "base/quantile.h"
#include "base/text.h"
#include "checker/check.h"
#include "checker/forbidden_anomalies.h"
#include "databases/databases.h"
#include "databases/kv_database.h"
#include "matrix/consistency_requirements.h"
#include "matrix/kv_quorum_model.h"
#include "matrix/measurements.h"
#include "runner/flags.h"
#include "runner/run.h"

namespace faultline {
namespace {

using Report = MatrixReport;

// The cost of a pair is its mean reply count, which is exact but for rounding.
constexpr double reply_count_tolerance = 1 + 1e-9;

// The quorums of writes or of reads, with the latencies from all runs that used each.
struct QuorumLevel {
  kv::Quorum quorum;
  std::vector<Duration> latencies;
};

// What ranking and remedies need of a cell, beyond the report.
struct QuorumPairOutcome {
  std::map<std::string, const Cause*> forbidden_anomalies;  // the cause may be nullptr
  std::string failing_command;  // of the run, if that showed a forbidden anomaly
};

// Returns the options of the run that is repeated for each pair.
TestOptions make_run_options(const MatrixOptions& options) {
  for (const auto& [flag, is_specified] :
       {std::pair("ring", options.ring.has_value()),
        std::pair("trials", options.trial_count.has_value()),
        std::pair("slow-chance", options.slow_probability.has_value())}) {
    if (is_specified) options.source.reject_flag(flag, "requires --flavor cassandra");
  }
  TestOptions run_options = options.test;
  if (!options.forbid.empty()) run_options.forbid = join_text(options.forbid, ",");
  run_options.faults.emplace();
  const ClusterConfig cluster = make_test_config(run_options).cluster;
  const std::set<Capability> capabilities = get_target_profile(cluster).capabilities;
  if (capabilities.contains(Capability::partition) && cluster.layout.size() > 1)
    run_options.faults = std::vector<std::string>{"partition:halves"};
  const bool is_simulated = capabilities.contains(Capability::virtual_time);
  run_options.time_limit = is_simulated ? 60s : 8s;
  run_options.nemesis_interval = is_simulated ? 10s : 2s;
  return run_options;
}

// Returns the counts that `options` lists or, if it lists none, one, a majority and `n`.
std::set<int> select_quorum_sizes(const MatrixOptions& options, bool is_write, int n) {
  const std::vector<ReplicaCount>& requested =
      is_write ? options.write_levels : options.read_levels;
  if (requested.empty()) return {1, compute_majority(n), n};
  std::set<int> sizes;
  for (const ReplicaCount& count : requested) {
    sizes.insert(
        options.source.parse_value(is_write ? "write-consistency" : "read-consistency", "",
                                   [&](auto) { return kv::resolve_replica_count(count, 1, n); }));
  }
  return sizes;
}

struct QuorumPair {
  int w = 1;
  int r = 1;
  bool is_primary = false;  // PW = `w` and PR = `r`
};

// Primary quorums are listed only where they overlap.
std::vector<QuorumPair> list_quorum_pairs(const MatrixOptions& options,
                                          const kv::StoreConfig& store) {
  std::vector<QuorumPair> pairs;
  for (const int w : select_quorum_sizes(options, true, store.n)) {
    for (const int r : select_quorum_sizes(options, false, store.n)) {
      pairs.push_back({w, r, false});
      if (store.flavor->has_primary_quorums && w + r > store.n) pairs.push_back({w, r, true});
    }
  }
  return pairs;
}

// Returns the quorums that `pairs` have for `member`, by size, and the primary quorums last.
std::vector<QuorumLevel> list_distinct_levels(const std::vector<QuorumPair>& pairs,
                                              int QuorumPair::* member) {
  std::set<std::pair<bool, int>> distinct;
  for (const QuorumPair& pair : pairs) distinct.emplace(pair.is_primary, pair.*member);
  std::vector<QuorumLevel> levels;
  for (const auto& [is_primary, size] : distinct)
    levels.push_back({{.response_count = size, .primary_count = is_primary ? size : 0}});
  return levels;
}

std::size_t find_quorum_index(const std::vector<QuorumLevel>& levels, int size, bool is_primary) {
  const auto found = std::ranges::find_if(levels, [&](const QuorumLevel& level) {
    return level.quorum.response_count == size && (level.quorum.primary_count > 0) == is_primary;
  });
  return found - levels.begin();
}

const Cause* find_cause_by_name(std::string_view name) {
  const auto found = std::ranges::find(cause::all, name, &Cause::name);
  return found == cause::all.end() ? nullptr : *found;
}

class QuorumAnalysis final : public MatrixAnalysis {
 public:
  explicit QuorumAnalysis(const MatrixOptions& options)
      : run_options_(make_run_options(options)),
        test_(make_test_config(run_options_)),
        store_(kv::get_store_config(test_)),
        model_(test_.cluster.layout, store_),
        forbidden_(test_.forbid),
        survive_(options.survive),
        predicted_report_(make_report_header(options, test_)) {
    const std::vector<QuorumPair> pairs = list_quorum_pairs(options, store_);
    writes_ = list_distinct_levels(pairs, &QuorumPair::w);
    reads_ = list_distinct_levels(pairs, &QuorumPair::r);
    for (const QuorumPair& pair : pairs) predicted_report_.cells.push_back(predict_cell(pair));
    predicted_report_.writes = predict_levels(writes_, 'W');
    predicted_report_.reads = predict_levels(reads_, 'R');
  }

  Report evaluate_pairs(const std::filesystem::path&) override {
    Report report = predicted_report_;
    report.cluster = fmt::format("{} as {} with N {}, {}",
                                 format_topology_spec(test_.effective_options.topology.value()),
                                 store_.flavor->name, store_.n, get_name(store_.versioning));
    report.notes.push_back(fmt::format("Measurements are of one run per pair: faultline run {}",
                                       format_flags(run_options_)));
    add_untested_requirement_notes(report);
    for (Report::Cell& cell : report.cells) {
      show_progress("measuring " + cell.flags);
      QuorumPairOutcome& outcome = outcomes_.emplace_back();
      predict_forbidden_anomalies(cell, outcome);
      measure_cell(report, cell, outcome);
      list_unmet_requirements(report, cell, outcome);
    }
    add_level_latencies(report.writes, writes_);
    add_level_latencies(report.reads, reads_);
    add_anomaly_contradictions(report);
    return report;
  }

  PairCandidates list_candidates(const Report& report) const override {
    PairCandidates candidates{.cost_tolerance = reply_count_tolerance};
    if (!find_unavoidable_anomalies().empty()) return candidates;
    for (std::size_t index = 0; index < report.cells.size(); ++index) {
      const Report::Cell& cell = report.cells[index];
      const double mean_reply_count =
          report.read_fraction * report.get_read(cell).reply_count +
          (1 - report.read_fraction) * report.get_write(cell).reply_count;
      candidates.pairs.push_back(
          {.cell_index = index,
           .cost = mean_reply_count,
           .forbidden_anomaly_count = outcomes_[index].forbidden_anomalies.size()});
    }
    return candidates;
  }

  std::vector<std::string> list_remedies(const Report&) const override {
    std::vector<std::string> remedies;
    for (const auto& [name, cause] : find_unavoidable_anomalies()) {
      remedies.push_back(cause == nullptr ? fmt::format("Every pair showed {}.", name)
                                          : fmt::format("No pair prevents {} ({}). {}", name,
                                                        cause->name, cause->remedy));
    }
    if (remedies.empty())
      remedies.emplace_back("Relax a requirement, or change --n or --topology.");
    return remedies;
  }

  std::string find_reproduction_command(const Report&, std::size_t cell_index) const override {
    return outcomes_[cell_index].failing_command;
  }

 private:
  Report::Cell predict_cell(const QuorumPair& pair) const {
    const auto [w, r, is_primary] = pair;
    Report::Cell cell{.write_index = find_quorum_index(writes_, w, is_primary),
                      .read_index = find_quorum_index(reads_, r, is_primary),
                      .flags = fmt::format("--w {} --r {}", w, r)};
    if (is_primary) cell.flags += fmt::format(" --pw {} --pr {}", w, r);
    const kv::Quorum& write = writes_[cell.write_index].quorum;
    const kv::Quorum& read = reads_[cell.read_index].quorum;
    const Cause* const cause = model_.find_stale_read_cause(write, read);
    if (cause != nullptr) cell.stale_read_cause = cause->name;
    cell.overlap_within_dc = model_.compute_overlap(write, read);
    cell.max_stale_probability = model_.compute_max_stale_probability(write, read);
    cell.guarantees.push_back({std::string(anomaly::stale_read.name), cause == nullptr});
    return cell;
  }

  // `letter` is W or R.
  std::vector<Report::LevelStatistics> predict_levels(const std::vector<QuorumLevel>& levels,
                                                      char letter) const {
    std::vector<Report::LevelStatistics> statistics;
    for (const QuorumLevel& level : levels) {
      Report::LevelStatistics& added = statistics.emplace_back(
          model_.predict_statistics(level.quorum, predicted_report_.down_probability));
      added.name = fmt::format("{}={}", letter, level.quorum.response_count);
      if (level.quorum.primary_count > 0)
        added.name += fmt::format(" P{}={}", letter, level.quorum.primary_count);
      added.canonical_name = added.name;
    }
    return statistics;
  }

  void add_untested_requirement_notes(Report& report) const {
    const std::vector<const AnomalyKind*> detectable = list_detectable_anomalies(
        make_test_metadata(test_, 0), test_.workload->checks, test_.compares_replicas);
    for (const AnomalyKind* kind : forbidden_.get_named_kinds()) {
      if (contains(detectable, kind)) continue;
      report.notes.push_back(fmt::format("{} was not tested: the workload {} cannot show it here.",
                                         kind->name, test_.workload->name));
    }
  }

  void predict_forbidden_anomalies(const Report::Cell& cell, QuorumPairOutcome& outcome) const {
    const kv::Quorum& write = writes_[cell.write_index].quorum;
    if (const Cause* cause = model_.find_stale_read_cause(write, reads_[cell.read_index].quorum)) {
      for (const AnomalyKind* kind : {&anomaly::stale_read, &anomaly::own_write_missed}) {
        if (!forbidden_.is_forbidden(*kind, cause)) continue;
        outcome.forbidden_anomalies.emplace(kind->name, cause);
        break;
      }
    }
    const bool can_lose_writes = std::ranges::any_of(
        survive_, [&](OutageScope scope) { return model_.can_acknowledge_within(write, scope); });
    if (can_lose_writes && forbidden_.is_forbidden(anomaly::lost_write, &cause::replica_lost))
      outcome.forbidden_anomalies.emplace(anomaly::lost_write.name, &cause::replica_lost);
  }

  History run_workload(const Report::Cell& cell) const {
    const kv::Quorum& write = writes_[cell.write_index].quorum;
    const kv::Quorum& read = reads_[cell.read_index].quorum;
    TestOptions options = run_options_;
    options.w = write.response_count;
    options.r = read.response_count;
    if (write.primary_count > 0) options.pw = write.primary_count;
    if (read.primary_count > 0) options.pr = read.primary_count;
    return run_in_memory(make_test_config(options));
  }

  void measure_cell(const Report& report, Report::Cell& cell, QuorumPairOutcome& outcome) {
    const History history = run_workload(cell);
    std::vector<Duration> write_latencies;
    std::vector<Duration> read_latencies;
    Report::SampleRatio failures;
    for (const Operation& op : history.operations) {
      if (op.is_final) continue;
      failures.add_sample(!op.is_ok());
      if (!op.is_ok()) continue;
      const Duration latency = op.completion_time - op.invocation_time;
      std::vector<Duration>& latencies = op.is_read() ? read_latencies : write_latencies;
      QuorumLevel& level = op.is_read() ? reads_[cell.read_index] : writes_[cell.write_index];
      latencies.push_back(latency);
      level.latencies.push_back(latency);
    }
    const Report::WorkloadRun run{failures.get_fraction(), compute_quantile(write_latencies, 0.5),
                                  compute_quantile(read_latencies, 0.5)};
    cell.workload_run = run;
    cell.latency = report.weigh_latencies(run.write_p50, run.read_p50);
    cell.read_count = read_latencies.size();
    Report::GuaranteeResult& guarantee = cell.guarantees.front();
    guarantee.observed.total = cell.read_count;

    const Result result = check_workload_history(history);
    for (const Anomaly& observed : result.anomalies) {
      const std::uint64_t previous_count = guarantee.observed.count;
      add_anomaly(cell, observed, !observed.cause.empty());
      // Quorums rule out only the stale reads that lack of overlap causes.
      if (guarantee.observed.count > previous_count && !observed.cause.empty())
        guarantee.guaranteed = false;
      if (observed.allowed) continue;
      outcome.forbidden_anomalies.emplace(observed.name, find_cause_by_name(observed.cause));
      outcome.failing_command = result.command;
    }
  }

  void list_unmet_requirements(const Report& report, Report::Cell& cell,
                               const QuorumPairOutcome& outcome) const {
    for (const OutageScope scope : all_scopes) {
      const auto index = static_cast<std::size_t>(scope);
      const double fraction = std::max(report.get_write(cell).outages[index].unavailable_fraction,
                                       report.get_read(cell).outages[index].unavailable_fraction);
      if (fraction > 0 && contains(survive_, scope))
        cell.unmet_requirements.push_back(format_outage_failure(fraction, scope));
    }
    for (const auto& [name, cause] : outcome.forbidden_anomalies)
      cell.unmet_requirements.push_back("allows " + name);
  }

  static void add_level_latencies(std::vector<Report::LevelStatistics>& statistics,
                                  std::vector<QuorumLevel>& levels) {
    for (std::size_t index = 0; index < levels.size(); ++index) {
      statistics[index].p50 = compute_quantile(levels[index].latencies, 0.5);
      statistics[index].p99 = compute_quantile(levels[index].latencies, 0.99);
    }
  }

  // Returns the forbidden anomalies that every pair allows, with their cause at the largest
  // quorums.
  std::map<std::string, const Cause*> find_unavoidable_anomalies() const {
    std::map<std::string, const Cause*> anomalies = outcomes_.back().forbidden_anomalies;
    for (const QuorumPairOutcome& outcome : outcomes_) {
      std::erase_if(anomalies, [&](const auto& entry) {
        return !outcome.forbidden_anomalies.contains(entry.first);
      });
    }
    return anomalies;
  }

  TestOptions run_options_;
  TestConfig test_;  // of `run_options_`, with the default quorums
  kv::StoreConfig store_;
  KvQuorumModel model_;
  ForbiddenAnomalies forbidden_;
  std::vector<OutageScope> survive_;
  Report predicted_report_;
  std::vector<QuorumLevel> writes_;  // parallel to those of the report
  std::vector<QuorumLevel> reads_;
  std::vector<QuorumPairOutcome> outcomes_;  // by cell
};

}  // namespace

std::unique_ptr<MatrixAnalysis> make_quorum_analysis(const MatrixOptions& options) {
  return std::make_unique<QuorumAnalysis>(options);
}

}  // namespace faultline
