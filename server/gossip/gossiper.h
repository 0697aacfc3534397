#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "server/context.h"
#include "server/gossip/failure_detector.h"
#include "server/messaging/messaging_service.h"

namespace faultline::server {

// Maintains the `MemberTable`: once per second it exchanges state with a few nodes, using
// Cassandra's SYN, ACK and ACK2 messages, and it marks nodes up or down. Unlike Cassandra, it also
// contacts each newly discovered node and broadcasts local state changes, so a cluster forms
// quickly.
class Gossiper {
 public:
  struct GossipListeners {
    std::function<void(NodeId, const ApplicationState& before)> on_state_changed;
    std::function<void(NodeId)> on_liveness_changed;
  };

  Gossiper(ServerContext& context, MemberTable& members, MessagingService& messaging,
           std::string cluster_name, GossipListeners listeners);

  // This node's application state and generation must already be set.
  void start_gossip(const std::vector<internode::Address>& seeds);

  // Applies `change` to this node's application state, and broadcasts the result.
  void update_local_state(const std::function<void(ApplicationState&)>& change);
  // Applies `change` to the application state of `dead`, and broadcasts it with a higher
  // generation.
  void update_dead_node_state(NodeId dead, const std::function<void(ApplicationState&)>& change);
  // Broadcasts a shutdown message, so that peers need not wait for their failure detectors.
  void shut_down();

  // Whether a peer has sent a gossip ACK, with all its endpoint states, since the start.
  bool has_peer_response() const { return has_peer_response_; }

 private:
  void run_round();
  void send_round_syns();
  void check_peer_liveness();
  void contact_unknown_peers(Duration retry_delay);
  void send_syn(NodeId to);
  void broadcast_state(NodeId node_id, Verb verb);

  void on_syn(NodeId from, ByteReader in);
  void on_ack(NodeId from, ByteReader in);
  void write_endpoint_state(NodeId node_id, const HeartbeatState& remote_state,
                            ByteWriter& out) const;
  void read_endpoint_states(ByteReader& in);
  void apply_endpoint_state(NodeId node, const HeartbeatState& heartbeat_state,
                            std::optional<ApplicationState> state);
  void advance_past_generation(const HeartbeatState& claimed);

  void confirm_alive(NodeId node);
  void set_alive(NodeId node, bool alive);

  ServerContext& context_;
  MemberTable& members_;
  MessagingService& messaging_;
  std::string cluster_name_;
  GossipListeners listeners_;
  FailureDetector detector_;
  NodeIds seeds_;
  std::set<NodeId> awaiting_echo_;
  bool has_peer_response_ = false;
  bool is_running_ = true;
};

}  // namespace faultline::server
