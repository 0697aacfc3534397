#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "matrix/outage_scopes.h"
#include "reports/matrix/report.h"
#include "topology/ring/outages.h"

namespace faultline {

// Predicts the guarantees and availability of consistency levels on one ring, for the worst-case
// key and client. Assumes clients in every datacenter that holds replicas. Availability accounts
// for nodes that are down, joining or leaving.
class QuorumModel {
 public:
  struct QuorumIntersection {
    int within_dc = 0;
    std::optional<int> across_dcs;  // between two datacenters, if there are two
  };

  QuorumModel(const Ring& ring, const Replication& replication);
  QuorumModel(const QuorumModel&) = delete;
  QuorumModel& operator=(const QuorumModel&) = delete;

  const std::vector<std::string>& get_client_dcs() const {
    return healthy_calculator_.get_client_dcs();
  }
  // Whether every key can meet the level while all nodes are up.
  bool is_attainable(ConsistencyLevel level) const;
  // Whether a node is down, joining or leaving.
  bool is_degraded() const { return !condition_.down.empty() || condition_.future; }
  bool are_levels_equivalent(ConsistencyLevel a, ConsistencyLevel b) const;

  // Returns the minimum number of replicas shared by operations at `earlier` and at `later`.
  QuorumIntersection compute_overlap(ConsistencyLevel earlier, ConsistencyLevel later) const;
  double compute_max_stale_probability(ConsistencyLevel write, ConsistencyLevel read) const;
  // Whether `level` is equivalent to ALL.
  bool requires_all_replicas(ConsistencyLevel level) const {
    return are_levels_equivalent(level, ConsistencyLevel::all);
  }

  // The fraction of the data that fails at `level` in the worst outage of `scope` or, without one,
  // on the ring as it is.
  double get_failing_fraction(ConsistencyLevel level, bool is_write,
                              std::optional<OutageScope> scope) const;
  // Returns the outage of `scope` that leaves the fewest replicas on the healthy ring.
  const Outage& get_worst_outage(OutageScope scope) const;
  double get_unavailable_fraction(ConsistencyLevel level, const Outage& outage) const {
    return healthy_calculator_.compute_unavailable_fraction(outage, level);
  }
  // Whether a write may be acknowledged by one node, rack or datacenter alone.
  bool can_acknowledge_within(ConsistencyLevel write, OutageScope scope) const;

  // Returns the statistics of `level`, without the measured fields.
  MatrixReport::LevelStatistics predict_statistics(ConsistencyLevel level, bool is_write,
                                                   double down_probability,
                                                   double slow_probability) const;

 private:
  // The replicas that are left now, and in each outage.
  struct LiveReplicas {
    RingCoverage current;
    std::vector<Outage> outages;
  };

  LiveReplicas count_live_replicas(const RingAvailabilityState& condition) const;
  const LiveReplicas& get_live_replicas(bool is_write) const;
  bool is_acknowledged_inside(ConsistencyLevel write, const Outage& outage) const;
  ReplicaRequirement get_requirement(const ReplicaCountsByDc& replica_counts,
                                     ConsistencyLevel level, std::string_view dc) const;
  // Returns the replicas in `dc`, numbered as by `get_requirement`.
  NodeIds get_dc_replicas(const ReplicaCountsByDc& replica_counts, std::string_view dc) const;

  Ownership ownership_;
  RingAvailabilityState condition_;
  AvailabilityCalculator healthy_calculator_;  // on the healthy ring
  AvailabilityCalculator current_calculator_;  // without the datacenters that are down
  std::vector<std::string> dcs_;
  LiveReplicas healthy_;
  std::optional<LiveReplicas> for_reads_;   // if a node is down
  std::optional<LiveReplicas> for_writes_;  // if there are pending replicas
  // Caches: every pair of levels needs these values, and a large ring has many outages.
  mutable std::map<std::tuple<ConsistencyLevel, bool, OutageScope>, double> failing_fractions_;
  mutable std::map<std::pair<ConsistencyLevel, OutageScope>, bool> acknowledges_within_;
};

}  // namespace faultline
