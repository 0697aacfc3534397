#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/consistency_level.h"
#include "base/node.h"
#include "topology/replication.h"

namespace faultline {

// Requires `required_count` responses from among `nodes`.
struct ReplicaQuota {
  NodeIds nodes;
  int required_count = 0;
};

// What a consistency level requires of one key's replicas: every quota must be met. The quotas are
// disjoint. EACH_QUORUM has one per datacenter, and every other level has one. ANY requires 0.
using ReplicaRequirement = std::vector<ReplicaQuota>;

// `pending` lists the pending replicas of a range movement, which raise the count for writes.
ReplicaRequirement make_requirement(ConsistencyLevel level, std::string_view coordinator_dc,
                                    const Layout& layout, const Replication& replication,
                                    std::span<const NodeId> replicas,
                                    std::span<const NodeId> pending = {});

// Returns the total number of required responses: Cassandra's blockFor.
int get_block_for(const ReplicaRequirement& requirement);

bool is_requirement_met(const ReplicaRequirement& requirement, std::span<const NodeId> responders);

// Returns the minimum number of nodes, excluding `ignored`, that a set meeting `a` and a set
// meeting `b` have in common. If it is above 0, an operation at `b` always contacts a replica that
// acknowledged an operation at `a`.
int compute_min_overlap(const ReplicaRequirement& a, const ReplicaRequirement& b,
                        std::span<const NodeId> ignored = {});

}  // namespace faultline
