#pragma once

#include <vector>

#include "cluster/existing/connection_pool.h"

namespace faultline::existing {

// Returns the nodes that `contact` knows, sorted by datacenter and address, each with the endpoint
// at which this machine reaches it. `local` is the contact's row of system.local. Throws
// HarnessError.
std::vector<ClusterMember> find_members(ConnectionPool& contacts, NodeId contact,
                                        const ResultRow& local);

}  // namespace faultline::existing
