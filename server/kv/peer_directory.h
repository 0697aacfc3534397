#pragma once

#include <set>

#include "server/kv/quorum_operation.h"
#include "server/messaging/messaging_service.h"

namespace faultline::kv {

// A node's view of the ring, and its transport to the other nodes. In addition to gossip it has a
// faster, local failure detector: after a request timeout, a node is skipped until a probe
// succeeds.
class PeerDirectory final : public ReplicaTransport {
 public:
  PeerDirectory(server::ServerContext& context, server::MemberTable& members,
                server::MessagingService& messaging, const StoreConfig& config);

  // Call after a member's status or `node_info` has changed.
  void refresh_routes();
  const RoutingTable& get_routes() const { return routes_; }

  Address get_local_address() const { return members_[server::self].address; }
  bool is_up(Address node) const;
  std::uint64_t get_actor_id(Address node) const;
  PreferenceList get_preference_list(Token key, int n) const;

  // Returns the ring members with their current actor IDs and liveness.
  std::vector<Peer> make_snapshot() const;

  void send_request(Address node, internode::Verb verb, std::string payload,
                    ResponseHandler on_response) override;
  void send_request_with_timeout(Duration timeout, Address node, internode::Verb verb,
                                 const std::string& payload, const ResponseHandler& on_response);

 private:
  void schedule_probe(NodeId node);

  server::ServerContext& context_;
  server::MemberTable& members_;
  server::MessagingService& messaging_;
  StoreConfig config_;
  RoutingTable routes_;
  std::set<NodeId> unresponsive_nodes_;
};

}  // namespace faultline::kv
