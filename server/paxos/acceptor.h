#pragma once

#include "server/replica.h"

namespace faultline::server {

// Registers the replica side of Paxos. A promise or acceptance is in the commit log before the
// response is sent. The first byte of a prepare or propose response is 1 for success.
void register_paxos_handlers(const ReplicaContext& replica);

}  // namespace faultline::server
