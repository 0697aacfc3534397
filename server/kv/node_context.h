#pragma once

#include "server/kv/replica_store.h"

namespace faultline::kv {

// The components of a key-value node that the request handlers share.
struct NodeContext {
  server::ServerContext& context;
  server::MessagingService& messaging;
  server::Store& store;
  BucketRegistry& buckets;
  PeerDirectory& peers;
  ReplicaStore& replica_store;
  Bug bug;
  // Set once the node has the state of all its seeds. Before that, it would consider itself a
  // primary for too many keys.
  bool has_ring_view = false;
  // Set when the node is about to leave, or its disk has failed.
  bool is_rejecting_writes = false;
};

}  // namespace faultline::kv
