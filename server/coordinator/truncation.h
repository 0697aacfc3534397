#pragma once

#include "server/coordinator/errors.h"
#include "server/replica.h"

namespace faultline::server {

// Truncates `table` on every node. Fails unless all nodes are up.
void truncate_on_all_nodes(const ReplicaContext& replica, TableId table, const WriteHandler& done);
void register_truncate_handler(const ReplicaContext& replica);

// Returns when this node last truncated `table`, or `no_timestamp`. Older hints, batches and Paxos
// commits must not resurrect its rows.
Timestamp get_truncation_time(const ReplicaContext& replica, TableId table);

}  // namespace faultline::server
