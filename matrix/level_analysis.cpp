#include "matrix/level_analysis.h"

#include <algorithm>
#include <tuple>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/progress.h"
#include "base/text.h"
#include "matrix/levels.h"
#include "matrix/measurements.h"
#include "matrix/remedies.h"
#include "matrix/reproduction_command.h"

namespace faultline {
namespace {

using Report = MatrixReport;

// Latencies closer than this are noise, and count as equal.
constexpr double latency_tolerance = 1.05;
constexpr double default_slow_probability = 0.01;
constexpr std::size_t max_total_trial_count = 1'000'000;

// Returns the levels that `options` lists or, if it lists none, all that the cluster can attain.
std::vector<ConsistencyLevel> select_levels(const MatrixOptions& options, bool is_write,
                                            const QuorumModel& model) {
  const char* const flag = is_write ? "write-consistency" : "read-consistency";
  const std::vector<ReplicaCount>& requested =
      is_write ? options.write_levels : options.read_levels;
  std::vector<ConsistencyLevel> levels(levels_by_strength.begin(), levels_by_strength.end());
  if (!is_write) std::erase(levels, ConsistencyLevel::any);
  for (const ReplicaCount& item : requested) {
    const auto* level = std::get_if<ConsistencyLevel>(&item);
    if (level == nullptr) {
      options.source.reject_flag(
          flag, fmt::format("expected a consistency level, got {}", std::get<int>(item)));
    }
    if (!contains(levels, *level)) {
      options.source.reject_flag(
          flag, fmt::format("{} is not a consistency level for {}", get_name(*level),
                            is_write ? "writes" : "plain reads"));
    }
    if (!model.is_attainable(*level)) {
      options.source.reject_flag(
          flag, fmt::format("{} needs more replicas than some keys have", get_name(*level)));
    }
  }
  std::erase_if(levels, [&](ConsistencyLevel level) {
    return requested.empty() ? !model.is_attainable(level)
                             : !contains(requested, ReplicaCount(level));
  });
  return levels;
}

// Returns the trials per pair. The default takes a few seconds on the simulator, or about a minute
// on real nodes.
std::size_t get_trial_count(const MatrixOptions& options, const TestConfig& test,
                            std::size_t pair_count) {
  if (options.trial_count) {
    const std::size_t max_count = max_total_trial_count / pair_count;
    if (*options.trial_count <= max_count) return *options.trial_count;
    options.source.reject_flag("trials", fmt::format("the maximum for {} is {}",
                                                     format_count(pair_count, "pair"), max_count));
  }
  const bool is_simulated =
      get_target_profile(test.cluster).capabilities.contains(Capability::virtual_time);
  constexpr std::size_t min_default_count = 32;
  const std::size_t max_default_count = is_simulated ? 2000 : 400;
  const std::size_t total_count = is_simulated ? 11'520 : 2304;
  return std::clamp(total_count / pair_count, min_default_count, max_default_count);
}

bool uses_fixed_count_level(LevelPair pair) {
  return std::max(get_preference_rank(pair.write), get_preference_rank(pair.read)) >=
         get_preference_rank(ConsistencyLevel::two);
}

class LevelAnalysis final : public MatrixAnalysis {
 public:
  explicit LevelAnalysis(const MatrixOptions& options)
      : cluster_(make_matrix_cluster(options)),
        requirements_(options, cluster_.test),
        model_(cluster_.actual.ring, cluster_.actual.replication),
        levels_{select_levels(options, true, model_), select_levels(options, false, model_)},
        trial_count_(
            get_trial_count(options, cluster_.test, levels_.writes.size() * levels_.reads.size())),
        report_header_(make_report_header(options, cluster_.test)) {
    report_header_.slow_probability = options.slow_probability.value_or(default_slow_probability);
  }

  Report evaluate_pairs(const std::filesystem::path& log_directory) override {
    Report report = predict_report();
    std::vector<LevelPair> pairs;
    for (const Report::Cell& cell : report.cells) pairs.push_back(levels_.get_pair(cell));
    const TestConfig& test = cluster_.test;
    const QuorumModel measured_model(make_ring(test.cluster.layout), test.replication);
    const ExperimentResult experiment =
        run_experiment(test, measured_model, pairs, trial_count_, log_directory);
    report.notes.insert(report.notes.end(), experiment.notes.begin(), experiment.notes.end());
    report.cleanup_error = experiment.cleanup_error;
    show_progress("checking");
    add_measurements(report, levels_, experiment, test, measured_model, requirements_);
    return report;
  }

  PairCandidates list_candidates(const Report& report) const override {
    PairCandidates candidates{.cost_tolerance = latency_tolerance};
    if (!requirements_.get_level_independent().empty()) return candidates;
    for (std::size_t index = 0; index < report.cells.size(); ++index) {
      const Report::Cell& cell = report.cells[index];
      const LevelPair pair = levels_.get_pair(cell);
      if (report.get_write(cell).is_alias() || report.get_read(cell).is_alias()) continue;
      // A write at ANY may be on no replica, so it is recommended only if it is the only level.
      if (pair.write == ConsistencyLevel::any && levels_.writes.size() > 1) continue;
      const auto anomaly_count = std::ranges::count_if(
          requirements_.find_unmet(model_, pair),
          [](const UnmetRequirement& unmet) { return unmet.kind != nullptr; });
      candidates.pairs.push_back(
          {index,
           to_seconds(cell.latency),
           uses_fixed_count_level(pair),
           static_cast<std::size_t>(anomaly_count),
           {get_preference_rank(pair.write), get_preference_rank(pair.read)}});
    }
    return candidates;
  }

  std::vector<std::string> list_remedies(const Report& report) const override {
    std::vector<std::string> remedies = faultline::list_remedies(cluster_, model_, requirements_);
    if (!requirements_.must_survive(OutageScope::dc)) return remedies;
    if (auto lag = explain_replication_lag(report)) remedies.push_back(std::move(*lag));
    return remedies;
  }

  std::string find_reproduction_command(const Report& report,
                                        std::size_t cell_index) const override {
    const LevelPair pair = levels_.get_pair(report.cells[cell_index]);
    return faultline::find_reproduction_command(cluster_, pair,
                                                requirements_.find_unmet(model_, pair));
  }

 private:
  std::vector<Report::LevelStatistics> predict_levels(bool is_write) const {
    const std::vector<ConsistencyLevel>& levels = is_write ? levels_.writes : levels_.reads;
    std::vector<Report::LevelStatistics> statistics;
    for (const ConsistencyLevel level : levels) {
      statistics.push_back(model_.predict_statistics(level, is_write,
                                                     report_header_.down_probability,
                                                     report_header_.slow_probability.value_or(0)));
      statistics.back().canonical_name =
          get_name(*std::ranges::find_if(levels_by_preference, [&](ConsistencyLevel other) {
            return contains(levels, other) && model_.are_levels_equivalent(level, other);
          }));
    }
    return statistics;
  }

  Report::Cell predict_cell(std::size_t write_index, std::size_t read_index) const {
    Report::Cell cell{.write_index = write_index, .read_index = read_index};
    const LevelPair pair = levels_.get_pair(cell);
    cell.flags = fmt::format("--write-consistency {} --read-consistency {}",
                             to_lower(get_name(pair.write)), to_lower(get_name(pair.read)));
    const QuorumModel::QuorumIntersection overlap = model_.compute_overlap(pair.write, pair.read);
    cell.overlap_within_dc = overlap.within_dc;
    cell.overlap_across_dcs = overlap.across_dcs;
    cell.max_stale_probability = model_.compute_max_stale_probability(pair.write, pair.read);
    const std::vector<PossibleAnomaly> possible_anomalies =
        requirements_.find_possible_anomalies(model_, pair);
    for (const AnomalyKind* kind : {&anomaly::stale_read, &anomaly::own_write_missed,
                                    &anomaly::cross_dc_gap, &anomaly::non_monotonic_read}) {
      if (kind == &anomaly::cross_dc_gap && !overlap.across_dcs) continue;
      const auto possible =
          std::ranges::find_if(possible_anomalies, [&](const PossibleAnomaly& other) {
            return other.kind == kind || other.kind->special_case_of == kind;
          });
      const bool is_guaranteed = possible == possible_anomalies.end();
      cell.guarantees.push_back({std::string(kind->name), is_guaranteed});
      if (kind == &anomaly::stale_read && !is_guaranteed)
        cell.stale_read_cause = possible->cause->name;
    }
    for (const UnmetRequirement& unmet : requirements_.find_unmet(model_, pair))
      cell.unmet_requirements.push_back(unmet.text);
    return cell;
  }

  Report predict_report() const {
    Report report = report_header_;
    report.cluster = cluster_.description;
    report.notes = cluster_.notes;
    report.writes = predict_levels(true);
    report.reads = predict_levels(false);
    for (std::size_t write = 0; write < report.writes.size(); ++write) {
      for (std::size_t read = 0; read < report.reads.size(); ++read)
        report.cells.push_back(predict_cell(write, read));
    }
    report.notes.emplace_back(
        "Guarantees assume synchronized clocks and no data loss on replicas. No consistency level "
        "prevents "
        "clock skew from hiding a write.");
    if (requirements_.has_periodic_sync()) {
      report.notes.emplace_back(
          "With commitlog_sync periodic, a replica that loses power also loses the writes of its "
          "last sync period. A write survives only if another replica that acknowledged it stays "
          "up: to "
          "keep writes when all lose power at once, set commitlog_sync to batch or group.");
    }
    return report;
  }

  // Names the most durable pair that survives a datacenter outage, if that can lose writes.
  std::optional<std::string> explain_replication_lag(const Report& report) const {
    constexpr auto dc_index = static_cast<std::size_t>(OutageScope::dc);
    std::vector<PairCandidate> pairs = list_candidates(report).pairs;
    std::erase_if(pairs, [&](const PairCandidate& pair) {
      const Report::Cell& cell = report.cells[pair.cell_index];
      return report.get_write(cell).outages[dc_index].unavailable_fraction > 0 ||
             report.get_read(cell).outages[dc_index].unavailable_fraction > 0;
    });
    if (pairs.empty()) return std::nullopt;
    const PairCandidate most_durable = std::ranges::min(pairs, {}, [&](const PairCandidate& pair) {
      const Report::Cell& cell = report.cells[pair.cell_index];
      return std::tuple(pair.uses_fixed_count_level, -report.get_write(cell).reply_count,
                        cell.overlap_within_dc == 0, pair.cost);
    });
    const Report::Cell& cell = report.cells[most_durable.cell_index];
    if (!model_.can_acknowledge_within(levels_.get_pair(cell).write, OutageScope::dc))
      return std::nullopt;
    const ClusterConfig& config = cluster_.test.cluster;
    return fmt::format(
        "The most durable pair that stays available without one datacenter is {}. Its replication "
        "lag is at least {}, and has no bound during a partition. Writes within that lag are lost "
        "with their datacenter, and clients that fail over miss them.",
        report.format_pair(cell),
        config.existing ? "half the round trip between datacenters"
                        : format_duration(config.wan_rtt / 2));
  }

  MatrixCluster cluster_;
  ConsistencyRequirements requirements_;
  QuorumModel model_;
  ComparedLevels levels_;
  std::size_t trial_count_;
  Report report_header_;
};

}  // namespace

std::unique_ptr<MatrixAnalysis> make_level_analysis(const MatrixOptions& options) {
  return std::make_unique<LevelAnalysis>(options);
}

}  // namespace faultline
