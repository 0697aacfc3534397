#include "server/kv/peer_directory.h"

namespace faultline::kv {
namespace {

using internode::Verb;

constexpr Duration probe_period = 500ms;

}  // namespace

PeerDirectory::PeerDirectory(server::ServerContext& context, server::MemberTable& members,
                             server::MessagingService& messaging, const StoreConfig& config)
    : context_(context),
      members_(members),
      messaging_(messaging),
      config_(config),
      routes_({}, config) {}

// A leaving node is excluded, so that it receives no new data during its handoff.
void PeerDirectory::refresh_routes() {
  std::vector<Peer> peers;
  for (NodeId node = 0; node < members_.size(); ++node) {
    const server::Member& member = members_[node];
    if (!member.has_tokens() || member.is_leaving()) continue;
    peers.push_back({member.address, member.state.node_info});
  }
  routes_ = RoutingTable(std::move(peers), config_);
}

bool PeerDirectory::is_up(Address node) const {
  const NodeId id = members_.get_or_add_id(node);
  return members_[id].is_alive && !unresponsive_nodes_.contains(id);
}

// The ID changes with each generation, so a node that lost its last writes never reuses their dots.
std::uint64_t PeerDirectory::get_actor_id(Address node) const {
  return Random(members_[members_.get_or_add_id(node)].heartbeat_state.generation).next_uint64() +
         node;
}

PreferenceList PeerDirectory::get_preference_list(Token key, int n) const {
  return routes_.get_preference_list(key, n,
                                     [this](const Peer& peer) { return is_up(peer.address); });
}

std::vector<Peer> PeerDirectory::make_snapshot() const {
  std::vector<Peer> peers = routes_.get_peers();
  for (Peer& peer : peers) {
    peer.actor = get_actor_id(peer.address);
    peer.is_up = is_up(peer.address);
  }
  return peers;
}

void PeerDirectory::send_request(Address node, Verb verb, std::string payload,
                                 ResponseHandler on_response) {
  const server::NodeSettings& settings = context_.settings;
  send_request_with_timeout(
      verb == Verb::read ? settings.read_request_timeout : settings.write_request_timeout, node,
      verb, payload, on_response);
}

void PeerDirectory::send_request_with_timeout(Duration timeout, Address node, Verb verb,
                                              const std::string& payload,
                                              const ResponseHandler& on_response) {
  const NodeId id = members_.get_or_add_id(node);
  messaging_.send_request_to_all(
      {&id, 1}, verb, payload, context_.host.get_time() + timeout,
      [on_response](NodeId, server::MessagingService::Response response) {
        return on_response(response) || !response;
      },
      [this, id, on_response] {
        if (id != server::self && unresponsive_nodes_.insert(id).second) schedule_probe(id);
        on_response(std::nullopt);
      });
}

void PeerDirectory::schedule_probe(NodeId node) {
  context_.host.schedule_task(probe_period, [this, node] {
    if (members_[node].state.member_status == server::MemberStatus::left) return;
    messaging_.send_request(node, Verb::echo, {},
                            context_.host.get_time() + context_.settings.read_request_timeout,
                            [this, node](server::MessagingService::Response response) {
                              if (!response) {
                                schedule_probe(node);
                                return;
                              }
                              unresponsive_nodes_.erase(node);
                            });
  });
}

}  // namespace faultline::kv
