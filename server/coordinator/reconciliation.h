#pragma once

#include <vector>

#include "server/coordinator/read_executor.h"

namespace faultline::server {

// Completes a read that has data `responses` from several replicas: fetches the rows that a
// replica's filter excluded, merges them, and blocks until read repair has put the result on enough
// replicas.
void reconcile_responses(const ReplicaContext& replica, ReadOperation read,
                         std::vector<ReplicaResponse> responses);

}  // namespace faultline::server
