#pragma once

#include <optional>
#include <string>

#include "server/coordinator/batchlog.h"
#include "server/frontend/native_transport.h"
#include "server/gossip/gossiper.h"
#include "server/membership/range_streamer.h"
#include "server/membership/schema_sync.h"
#include "server/node.h"

namespace faultline::server {

// Starts, bootstraps, decommissions and drains this node, and handles membership changes of peers.
class NodeLifecycle {
 public:
  NodeLifecycle(const ReplicaContext& replica, const NodeConfig& config, Streamer& streamer,
                Batchlog& batchlog, NativeTransport& front_end);

  // Throws HarnessError if the node was decommissioned, or if its datacenter or rack has changed
  // without `cassandra.ignore_dc` or `cassandra.ignore_rack`.
  void start_node();
  void decommission_node(const StatusCallback& done);
  void drain_node(const StatusCallback& done);
  // Stops gossip and the client port, as Cassandra's default policies do when its disk fails.
  void stop_serving(const std::string& reason);

  RangeStreamer& get_range_streamer() { return range_streamer_; }

 private:
  MemberStatus restore_identity();
  bool has_cluster_state() const;
  void bootstrap_data(MemberStatus member_status);
  void begin_serving();
  Job make_status_change_job(MemberStatus member_status);
  void transfer_hints(const StatusCallback& done);

  void on_state_changed(NodeId node, const ApplicationState& before);
  void on_liveness_changed(NodeId node);

  const ReplicaContext& replica_;
  const NodeConfig& config_;
  Batchlog& batchlog_;
  NativeTransport& front_end_;
  Gossiper gossiper_;
  SchemaSynchronizer schema_sync_;
  RangeStreamer range_streamer_;
};

}  // namespace faultline::server
