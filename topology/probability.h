#pragma once

#include <span>

#include "topology/quorum.h"

namespace faultline {

// Probabilities for one key, assuming that replicas fail or lag independently.

// Returns the probability that `requirement` can be met if each replica is down with
// `down_probability`. Passing the probability that a replica is slow gives the probability that a
// write, which is sent to all replicas, is not slow.
double compute_availability(const ReplicaRequirement& requirement, double down_probability);

// Returns the probability that a read, which contacts only as many replicas as `requirement` needs,
// waits for a slow replica.
double compute_slow_read_probability(const ReplicaRequirement& requirement,
                                     double slow_probability);

// Returns how many arbitrary replicas may be down. Negative if `requirement` cannot be met.
int count_tolerated_failures(const ReplicaRequirement& requirement);

// Returns the probability that a read misses a write that is only on the replicas that acknowledged
// it, for the worst such set. The read contacts `nearby_nodes` first, and otherwise selects
// replicas uniformly at random.
double compute_max_stale_probability(const ReplicaRequirement& write,
                                     const ReplicaRequirement& read,
                                     std::span<const NodeId> nearby_nodes);

}  // namespace faultline
