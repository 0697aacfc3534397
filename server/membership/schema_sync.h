#pragma once

#include <set>

#include "server/gossip/gossiper.h"
#include "server/lazy_periodic_task.h"
#include "server/replica.h"

namespace faultline::server {

// Propagates the schema: pushes a local change to the live nodes, and pulls the schema of any node
// that gossips a different version.
class SchemaSynchronizer {
 public:
  SchemaSynchronizer(const ReplicaContext& replica, Gossiper& gossiper);

  // Call when a peer has come up or has announced a version.
  void check_peer_version(NodeId peer);
  // Whether all live nodes have this node's schema.
  bool has_schema_agreement() const;

 private:
  bool has_different_schema(NodeId peer) const;

  const ReplicaContext& replica_;
  LazyPeriodicTask retry_task_;
  std::set<NodeId> pulling_;
};

}  // namespace faultline::server
