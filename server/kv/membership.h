#pragma once

#include "runtime/async.h"
#include "server/gossip/gossiper.h"
#include "server/kv/handoff.h"
#include "server/node.h"

namespace faultline::kv {

// A key-value node's ring membership. The node joins and leaves only on request. The ring changes
// first, and the data follows by handoff.
class MembershipManager {
 public:
  MembershipManager(NodeContext& node_context, server::MemberTable& members,
                    HandoffManager& handoff, const server::NodeConfig& config);

  // Throws HarnessError for a node that has left.
  void start_node();

  void leave_ring(const StatusCallback& done);
  void remove_dead_node(Address node, const StatusCallback& done);

  // Stops gossip and the client port.
  void stop_serving(const std::string& reason);

  // Returns a job that completes once no object needs a handoff.
  Job make_handoff_wait_job();

 private:
  void restore_identity();
  bool has_all_seed_states() const;
  void fetch_data(bool is_repair_only);
  Job make_handoff_request_job(Address node);
  Job make_status_change_job(server::MemberStatus member_status);
  void begin_serving();
  void publish_bucket_settings();
  void on_state_changed(NodeId node, const server::ApplicationState& before);

  NodeContext& node_context_;
  Host& host_;
  server::MemberTable& members_;
  HandoffManager& handoff_;
  const server::NodeConfig& config_;
  server::Gossiper gossiper_;
  std::unique_ptr<Listener> client_port_;
};

}  // namespace faultline::kv
