#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "history/result.h"

namespace faultline {

// The result of `faultline matrix`, for any flavor. A level is a consistency level or, in a
// key-value store, a quorum size. Predictions are for the worst-case key and client.
struct MatrixReport {
  // `count` of `total` operations.
  struct SampleRatio {
    std::uint64_t count = 0;
    std::uint64_t total = 0;

    double get_fraction() const {
      return total == 0 ? 0 : static_cast<double>(count) / static_cast<double>(total);
    }
    void add_sample(bool is_match) {
      count += is_match ? 1 : 0;
      ++total;
    }
  };

  struct Outage {
    std::string scope;                        // `node`, `rack` or `dc`
    double unavailable_fraction = 0;          // predicted, for the worst outage of `scope`
    std::optional<SampleRatio> success_rate;  // measured in one such outage
  };
  // Writes or reads at one level.
  struct LevelStatistics {
    std::string name;            // `QUORUM`, or `W=2 PW=2`
    std::string canonical_name;  // of the preferred level that is equivalent on this cluster
    int reply_count = 0;
    bool crosses_wan = false;
    double availability = 0;
    int tolerated_failure_count = 0;
    std::optional<double> slow_probability;  // nullopt if it is not modeled
    std::vector<Outage> outages;             // indexed by OutageScope
    Duration p50{};
    Duration p99{};
    Duration latency{};  // the mean of the datacenters' medians, over all equivalent levels

    bool is_alias() const { return name != canonical_name; }
  };

  struct Anomaly {
    std::string name;
    std::string cause;
    bool allowed = true;  // false if it contradicts the model
    std::uint64_t count = 0;
    std::uint64_t healthy_count = 0;  // of those, with no partition
    std::string witness;
  };
  // One of the table's columns of anomalies. `stale-read` counts its special cases too.
  struct GuaranteeResult {
    std::string anomaly;
    bool guaranteed = false;
    SampleRatio observed;  // among the reads that could have shown it
  };
  // Stale reads on a healthy cluster, by the time since the write was acknowledged.
  struct StalenessSample {
    Duration delay{};
    SampleRatio same_dc;
    SampleRatio other_dc;
  };
  // The measurements of a pair that had a workload run of its own, rather than trials.
  struct WorkloadRun {
    double failed_fraction = 0;
    Duration write_p50{};
    Duration read_p50{};
  };
  // One pair of a write level and a read level.
  struct Cell {
    std::size_t write_index = 0;   // in `writes`
    std::size_t read_index = 0;    // in `reads`
    std::string flags;             // the flags of `faultline run` that select the pair
    std::string stale_read_cause;  // empty if the model rules out stale reads
    int overlap_within_dc = 0;
    std::optional<int> overlap_across_dcs;
    double max_stale_probability = 0;
    std::uint64_t read_count = 0;  // that succeeded
    std::vector<Anomaly> anomalies;
    std::vector<GuaranteeResult> guarantees;  // `stale-read` first
    std::vector<StalenessSample> staleness;   // empty if there is a `workload_run`
    std::optional<WorkloadRun> workload_run;
    Duration latency{};  // of writes and reads, weighted by `read_fraction`
    std::vector<std::string> unmet_requirements;

    int get_min_overlap() const {
      return std::min(overlap_within_dc, overlap_across_dcs.value_or(overlap_within_dc));
    }
  };

  struct SelectedPair {
    std::size_t cell_index = 0;
    std::string text;     // its availability in outages, or its unmet requirements
    std::string command;  // reproduces an unmet requirement
  };

  std::string flavor;
  std::string cluster;  // "eu:3,us:3 with RF eu:3,us:3, 70 ms apart"
  std::string target;
  std::string server_product;
  std::string server_version;
  std::map<std::string, std::string> non_stock_settings;
  std::uint64_t seed = 0;
  std::vector<std::string> requirements;
  double read_fraction = 0;
  double down_probability = 0;
  std::optional<double> slow_probability;
  std::vector<LevelStatistics> writes;
  std::vector<LevelStatistics> reads;
  std::vector<Cell> cells;  // at least one; need not cover every combination

  std::optional<SelectedPair> recommendation;
  std::vector<SelectedPair> alternatives;
  // The rejected pair closest to the requirements. If there is a recommendation, it is cheaper.
  std::optional<SelectedPair> closest_rejected_pair;
  std::vector<std::string> remedies;  // why no pair suffices, and what would
  std::vector<std::string> contradictions;
  std::vector<std::string> notes;
  std::string cleanup_error;  // set if an existing cluster could not be restored
  Verdict verdict = Verdict::unknown;
  std::string html_path;

  const LevelStatistics& get_write(const Cell& cell) const { return writes[cell.write_index]; }
  const LevelStatistics& get_read(const Cell& cell) const { return reads[cell.read_index]; }
  Duration weigh_latencies(Duration write, Duration read) const {
    return std::chrono::round<Duration>(read_fraction * read + (1 - read_fraction) * write);
  }
  bool has_workload_runs() const { return cells.front().workload_run.has_value(); }
  // "write QUORUM, read ONE".
  std::string format_pair(const Cell& cell) const;
};

std::string format_matrix_report(const MatrixReport& report);
std::string serialize_matrix_report(const MatrixReport& report);
std::string render_matrix_page(const MatrixReport& report);

// Wording that the terminal and the page share.
// "guaranteed", "not seen in 812 reads" or "12.3%".
std::string format_guarantee(const MatrixReport::GuaranteeResult& guarantee);
// Uses enough digits to show the distance from 1: 0.970, 0.99970, 0.999999.
std::string format_availability(double availability);

}  // namespace faultline
