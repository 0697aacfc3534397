#pragma once

#include "server/coordinator/read_coordinator.h"
#include "server/coordinator/timestamp_generator.h"

namespace faultline::server {

// A coordinator's side of Cassandra's Paxos v1.
struct PaxosProposer {
  const ReplicaContext& replica;
  ReadCoordinator& reader;
  TimestampGenerator& timestamps;

  void compare_and_set(CasRequest request, WriteHandler done) const;
  // Completes any in-progress Paxos round on the partition, and then reads it at a quorum.
  void read_serially(const ReadCommand& command, ConsistencyLevel level,
                     const ReadHandler& done) const;
};

}  // namespace faultline::server
