#pragma once

#include <set>
#include <string>
#include <vector>

#include "cluster/existing/discovery.h"
#include "cluster/links.h"
#include "topology/replication.h"

namespace faultline::existing {

using NodeSet = std::set<NodeId>;

// Whether every datacenter keeps a quorum without `unavailable_nodes`. The replication of the
// user's keyspaces is unknown, so a datacenter may lose at most one node, and none if `replication`
// gives it fewer than three replicas.
bool can_keep_quorums(const NodeSet& unavailable_nodes, const Layout& layout,
                      const Replication& replication);

// The error for a fault that the cluster's `auth_replication` cannot tolerate.
std::string format_auth_replication_error(const DiscoveredCluster& cluster);

// Returns a small set of nodes that covers all intra-datacenter links cut by `rules` (a greedy
// vertex cover).
NodeSet find_isolated_nodes(const std::vector<LinkRule>& rules, const Layout& layout);

}  // namespace faultline::existing
