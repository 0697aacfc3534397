#pragma once

#include "cluster/existing/cluster_context.h"

namespace faultline::existing {

// Succeeds only once every node has been seen to hold no hint, and none of the batches that it held
// at the call. If some node does not show them, this waits until replay is usually complete, and
// then fails with the cause. `timeout` is in addition to the server's replay intervals.
void wait_until_replayed(ClusterContext& context, Duration timeout, const StatusCallback& done);

}  // namespace faultline::existing
