#pragma once

#include <string>

#include "server/repair/streamer.h"

namespace faultline::server {

// Runs a full repair of this node's ranges in `keyspace`, or in all keyspaces if it is empty. Fails
// if one of their replicas is down.
void run_repair(const ReplicaContext& replica, Streamer& streamer, const std::string& keyspace,
                StatusCallback done);

// Builds Merkle trees for other nodes' repairs.
void register_validation_handler(const ReplicaContext& replica);

}  // namespace faultline::server
