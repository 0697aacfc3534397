#pragma once

#include "checker/check_context.h"

namespace faultline {

// Whether the run repaired its cluster and compared the replicas.
bool has_replica_comparison(const History& history);

// Checks that the replicas of each key, read individually after a full repair, returned the same
// result. It compares entire results, so it applies to every workload.
void check_divergence(CheckContext& context);

}  // namespace faultline
