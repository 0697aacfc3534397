#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "base/consistency_level.h"
#include "topology/quorum.h"
#include "topology/ring/ownership.h"

namespace faultline {

enum class OutageScope : std::uint8_t { node, rack, dc };

std::string_view get_name(OutageScope scope);
// Throws InputError.
OutageScope parse_outage_scope(std::string_view name);

// A key's live replica count in each datacenter, in the order of `list_datacenters(layout)`. It
// alone decides whether a consistency level can be met. A write needs one more response for each
// pending replica, so a live one counts as 0 and one that is down as -1.
using ReplicaCountsByDc = std::vector<int>;
// The fraction of the ring that has each combination of replica counts.
using RingCoverage = std::map<ReplicaCountsByDc, double>;

// How a ring differs from one whose nodes are all up and normal.
struct RingAvailabilityState {
  NodeIds down;
  // The ownership after joining and leaving nodes finish. Its additional replicas are pending.
  std::optional<Ownership> future;
};

RingAvailabilityState get_ring_condition(const Ring& ring, const Replication& replication);

RingCoverage compute_coverage(const Ownership& ownership,
                              const RingAvailabilityState& condition = {});

// Returns the requirement of `level` for a key with `replica_counts`, using synthetic node IDs.
ReplicaRequirement make_requirement_for_counts(const ReplicaCountsByDc& replica_counts,
                                               ConsistencyLevel level,
                                               std::string_view coordinator_dc,
                                               const std::vector<std::string>& dcs,
                                               const Replication& replication);

// The failure of one node, rack or datacenter, in addition to the nodes that are down already.
struct Outage {
  OutageScope scope = OutageScope::node;
  NodeIds nodes;
  bool leaves_no_node = false;
  RingCoverage remaining;
};

// Returns the outage of each node, then of each rack, then of each datacenter.
std::vector<Outage> list_single_outages(const Ownership& ownership,
                                        const RingAvailabilityState& condition = {});

// Computes the fraction of the data for which a consistency level cannot be met.
class AvailabilityCalculator {
 public:
  explicit AvailabilityCalculator(const Ownership& ownership, const NodeIds& down = {});

  // Returns the datacenters with a live node that holds replicas. They are assumed to have clients.
  const std::vector<std::string>& get_client_dcs() const { return client_dcs_; }

  double compute_unavailable_fraction(const RingCoverage& remaining, ConsistencyLevel level,
                                      std::string_view coordinator_dc) const;
  // Returns the maximum over the coordinator datacenters in `get_client_dcs`.
  double compute_unavailable_fraction(const RingCoverage& remaining, ConsistencyLevel level) const;
  // A local `level` is evaluated in the datacenter of `outage` or, if that entire datacenter fails,
  // as the maximum over the others.
  double compute_unavailable_fraction(const Outage& outage, ConsistencyLevel level) const;

 private:
  bool can_meet_level(const ReplicaCountsByDc& replica_counts, ConsistencyLevel level,
                      std::string_view coordinator_dc) const;

  const Ownership& ownership_;
  std::vector<std::string> dcs_;
  std::vector<std::string> client_dcs_;
  // Memoizes `can_meet_level`, which a large ring calls repeatedly with the same arguments.
  mutable std::map<std::tuple<ConsistencyLevel, std::string, ReplicaCountsByDc>, bool, std::less<>>
      cache_;
};

}  // namespace faultline
