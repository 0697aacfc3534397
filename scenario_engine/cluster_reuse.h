#pragma once

#include <vector>

#include "scenario_engine/scenario.h"

// Real nodes are slow to start, so a suite's scenarios share a cluster where that is safe: each
// uses only a separate keyspace, and makes no lasting change to the nodes.
namespace faultline::scenario {

bool can_reuse_cluster(const Scenario& first, const Scenario& second);

// Returns indexes into `scenarios`, ordered so that those that can share a cluster are adjacent.
std::vector<std::size_t> order_for_cluster_reuse(const std::vector<Scenario>& scenarios);

}  // namespace faultline::scenario
