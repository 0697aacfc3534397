#include "server/gossip/gossiper.h"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

#include "base/contains.h"

namespace faultline::server {
namespace {

constexpr Duration round_period = 1s;
constexpr Duration initial_contact_retry_delay = 10ms;
constexpr Duration failed_join_timeout = 60s;
constexpr Duration max_generation_skew = 365 * 24h;

void write_digest(const Member& member, ByteWriter& out) {
  out.write_fixed(member.address);
  encode_state(member.heartbeat_state, out);
}

std::pair<NodeId, HeartbeatState> read_digest(ByteReader& in, MemberTable& members) {
  const NodeId node = members.get_or_add_id(in.read_fixed<internode::Address>());
  return {node, decode_heartbeat_state(in)};
}

// Whether a reachable node with this `state` may be sent requests.
bool can_receive_requests(const ApplicationState& state) {
  return !state.is_shut_down && state.member_status != MemberStatus::replacing &&
         state.member_status != MemberStatus::removing && state.member_status != MemberStatus::left;
}

}  // namespace

Gossiper::Gossiper(ServerContext& context, MemberTable& members, MessagingService& messaging,
                   std::string cluster_name, GossipListeners listeners)
    : context_(context),
      members_(members),
      messaging_(messaging),
      cluster_name_(std::move(cluster_name)),
      listeners_(std::move(listeners)),
      detector_(context.settings.phi_convict_threshold, context.host.get_time()) {
  messaging.register_handler(Verb::gossip_syn,
                             [this](const RequestHeader& request, std::string_view payload) {
                               if (is_running_) on_syn(request.from, ByteReader(payload));
                             });
  messaging.register_handler(Verb::gossip_ack,
                             [this](const RequestHeader& request, std::string_view payload) {
                               if (is_running_) on_ack(request.from, ByteReader(payload));
                             });
  for (const Verb verb : {Verb::gossip_ack2, Verb::gossip_shutdown}) {
    messaging.register_handler(verb, [this](const RequestHeader&, std::string_view payload) {
      ByteReader in(payload);
      read_endpoint_states(in);
    });
  }
  messaging.register_handler(Verb::echo, [this](const RequestHeader& request, std::string_view) {
    if (is_running_) messaging_.send_response(request);
  });
}

void Gossiper::start_gossip(const std::vector<internode::Address>& seeds) {
  for (const internode::Address seed : seeds) seeds_.push_back(members_.get_or_add_id(seed));
  std::erase(seeds_, self);
  for (NodeId node = 1; node < members_.size(); ++node) {
    members_[node].down_since = context_.host.get_time();
  }
  contact_unknown_peers(initial_contact_retry_delay);
  // Jitter, so that nodes that start together do not gossip in lockstep.
  context_.host.schedule_task(
      context_.host.get_random().next_between(round_period / 2, round_period),
      [this] { run_round(); });
}

void Gossiper::update_local_state(const std::function<void(ApplicationState&)>& change) {
  Member& local = members_[self];
  const ApplicationState before = local.state;
  change(local.state);
  if (local.state == before) return;
  ++local.heartbeat_state.revision;
  broadcast_state(self, local.state.is_shut_down ? Verb::gossip_shutdown : Verb::gossip_ack2);
  listeners_.on_state_changed(self, before);
}

void Gossiper::update_dead_node_state(NodeId dead,
                                      const std::function<void(ApplicationState&)>& change) {
  ApplicationState state = members_[dead].state;
  change(state);
  apply_endpoint_state(dead, {.generation = members_[dead].heartbeat_state.generation + 1},
                       std::move(state));
  broadcast_state(dead, Verb::gossip_ack2);
}

void Gossiper::shut_down() {
  update_local_state([](ApplicationState& state) {
    state.is_serving = false;
    state.is_shut_down = true;
  });
  is_running_ = false;
}

void Gossiper::run_round() {
  if (!is_running_) return;
  ++members_[self].heartbeat_state.heartbeat;
  send_round_syns();
  check_peer_liveness();
  context_.host.schedule_task(round_period, [this] { run_round(); });
}

// Sends a SYN to one live node, and with some probability to a dead node (so that partitions heal)
// and to a seed.
void Gossiper::send_round_syns() {
  NodeIds live;
  NodeIds dead;
  for (NodeId node = 1; node < members_.size(); ++node) {
    const Member& member = members_[node];
    if (member.state.member_status == MemberStatus::left) continue;
    NodeIds& group = member.is_alive ? live : dead;
    group.push_back(node);
  }
  Random& random = context_.host.get_random();
  bool has_contacted_seed = false;
  if (!live.empty()) {
    const NodeId partner = random.pick_element(live);
    has_contacted_seed = contains(seeds_, partner);
    send_syn(partner);
  }
  if (random.next_bool(dead.size(), live.size() + 1)) send_syn(random.pick_element(dead));
  if (seeds_.empty() || (has_contacted_seed && live.size() >= seeds_.size())) return;
  if (live.empty() || random.next_bool(seeds_.size(), live.size() + dead.size())) {
    send_syn(random.pick_element(seeds_));
  }
}

void Gossiper::check_peer_liveness() {
  const Time now = context_.host.get_time();
  if (!detector_.begin_round(now)) return;
  for (NodeId node = 1; node < members_.size(); ++node) {
    Member& member = members_[node];
    if (member.is_alive && detector_.is_suspected(node, now)) set_alive(node, false);
    if (!member.is_alive && member.is_joining() && now - member.down_since > failed_join_timeout) {
      member.has_failed_join = true;
      listeners_.on_state_changed(node, ApplicationState{});
    }
  }
}

// Retries with exponential backoff, because peers that start concurrently may not be listening yet.
void Gossiper::contact_unknown_peers(Duration retry_delay) {
  bool has_unknown_peer = false;
  for (NodeId node = 1; node < members_.size(); ++node) {
    if (members_[node].is_alive || members_[node].state.member_status == MemberStatus::left)
      continue;
    has_unknown_peer = true;
    awaiting_echo_.erase(node);
    send_syn(node);
  }
  if (!has_unknown_peer || retry_delay >= round_period / 2) return;
  context_.host.schedule_task(retry_delay,
                              [this, retry_delay] { contact_unknown_peers(2 * retry_delay); });
}

void Gossiper::send_syn(NodeId to) {
  messaging_.send_one_way(to, Verb::gossip_syn, write_to_bytes([&](ByteWriter& out) {
                            out.write_length_prefixed(cluster_name_);
                            for (NodeId node = 0; node < members_.size(); ++node) {
                              write_digest(members_[node], out);
                            }
                          }));
}

void Gossiper::broadcast_state(NodeId node_id, Verb verb) {
  const std::string payload =
      write_to_bytes([&](ByteWriter& out) { write_endpoint_state(node_id, {}, out); });
  for (NodeId node = 1; node < members_.size(); ++node) {
    if (members_[node].state.member_status != MemberStatus::left)
      messaging_.send_one_way(node, verb, payload);
  }
}

// The ACK contains the digests for which the sender has newer state, followed by the endpoint
// states that are newer here.
void Gossiper::on_syn(NodeId from, ByteReader in) {
  if (in.read_length_prefixed() != cluster_name_) {
    context_.host.write_log(fmt::format("ignoring gossip from {}: its cluster name is not '{}'",
                                        members_.format_address(from), cluster_name_));
    return;
  }
  std::vector<HeartbeatState> remote_state(members_.size());
  while (!in.empty()) {
    const auto [node, heartbeat_state] = read_digest(in, members_);
    remote_state.resize(members_.size());
    remote_state[node] = heartbeat_state;
  }
  advance_past_generation(remote_state[self]);
  messaging_.send_one_way(from, Verb::gossip_ack, write_to_bytes([&](ByteWriter& out) {
                            out.write_length_prefixed(write_to_bytes([&](ByteWriter& requested) {
                              for (NodeId node = 0; node < members_.size(); ++node) {
                                const Member& member = members_[node];
                                if (remote_state[node] > member.heartbeat_state)
                                  write_digest(member, requested);
                              }
                            }));
                            for (NodeId node = 0; node < members_.size(); ++node) {
                              if (remote_state[node] < members_[node].heartbeat_state) {
                                write_endpoint_state(node, remote_state[node], out);
                              }
                            }
                          }));
  if (!members_[from].is_alive) confirm_alive(from);
}

void Gossiper::on_ack(NodeId from, ByteReader in) {
  ByteReader requested(in.read_length_prefixed());
  read_endpoint_states(in);
  has_peer_response_ = true;
  if (!members_[from].is_alive) confirm_alive(from);
  if (requested.empty()) return;
  messaging_.send_one_way(from, Verb::gossip_ack2, write_to_bytes([&](ByteWriter& out) {
                            while (!requested.empty()) {
                              const auto [node, remote_state] = read_digest(requested, members_);
                              write_endpoint_state(node, remote_state, out);
                            }
                          }));
}

// Writes a digest, and the application state if `remote_state` shows that the receiver lacks it.
void Gossiper::write_endpoint_state(NodeId node_id, const HeartbeatState& remote_state,
                                    ByteWriter& out) const {
  const Member& member = members_[node_id];
  const bool includes_state = remote_state.generation != member.heartbeat_state.generation ||
                              remote_state.revision != member.heartbeat_state.revision;
  write_digest(member, out);
  out.write_vint(includes_state);
  if (includes_state) encode_state(member.state, out);
}

void Gossiper::read_endpoint_states(ByteReader& in) {
  const auto max_generation =
      static_cast<std::uint64_t>(context_.host.get_wall_clock() + to_micros(max_generation_skew));
  while (!in.empty()) {
    const auto [node, heartbeat_state] = read_digest(in, members_);
    std::optional<ApplicationState> state;
    if (in.read_vint() != 0) state = decode_application_state(in);
    if (node == self) {
      advance_past_generation(heartbeat_state);
    } else if (heartbeat_state > members_[node].heartbeat_state &&
               heartbeat_state.generation <= max_generation) {
      apply_endpoint_state(node, heartbeat_state, std::move(state));
    }
  }
}

void Gossiper::apply_endpoint_state(NodeId node, const HeartbeatState& heartbeat_state,
                                    std::optional<ApplicationState> state) {
  Member& member = members_[node];
  const bool restarted = heartbeat_state.generation != member.heartbeat_state.generation;
  // The sender omitted the application state because of a digest from our previous incarnation.
  if (!state && (restarted || heartbeat_state.revision != member.heartbeat_state.revision)) return;

  if (restarted) {
    set_alive(node, false);
    detector_.remove_peer(node);
    awaiting_echo_.erase(node);
  }
  if (restarted || heartbeat_state.heartbeat > member.heartbeat_state.heartbeat) {
    detector_.record_heartbeat(node, context_.host.get_time());
  }
  member.heartbeat_state = heartbeat_state;
  if (member.has_failed_join) {
    member.has_failed_join = false;
    listeners_.on_state_changed(node, ApplicationState{});
  }
  // A node that has lost its disk keeps its tokens while it restarts as a replacement.
  if (state && state->member_status == MemberStatus::not_joined && member.has_tokens()) {
    state->member_status = MemberStatus::replacing;
    state->node_info = member.state.node_info;
  }
  if (state && *state != member.state) {
    const ApplicationState before = std::exchange(member.state, std::move(*state));
    if (!can_receive_requests(member.state)) set_alive(node, false);
    listeners_.on_state_changed(node, before);
  }
  if (restarted && member.state.member_status != MemberStatus::left) send_syn(node);
  if (!member.is_alive) confirm_alive(node);
}

// With an empty disk and a slow clock, this node's generation can be below the one that peers have.
void Gossiper::advance_past_generation(const HeartbeatState& claimed) {
  HeartbeatState& local = members_[self].heartbeat_state;
  if (claimed <= local) return;
  local.generation = claimed.generation + 1;
  broadcast_state(self, Verb::gossip_ack2);
}

// Gossip about `node` is not sufficient to mark it up: it must respond to an echo request.
void Gossiper::confirm_alive(NodeId node) {
  const Member& member = members_[node];
  if (member.heartbeat_state.generation == 0 || !can_receive_requests(member.state)) return;
  if (!awaiting_echo_.insert(node).second) return;
  messaging_.send_request(node, Verb::echo, {},
                          context_.host.get_time() + context_.settings.request_timeout,
                          [this, node](MessagingService::Response response) {
                            awaiting_echo_.erase(node);
                            if (response && can_receive_requests(members_[node].state))
                              set_alive(node, true);
                          });
}

void Gossiper::set_alive(NodeId node, bool alive) {
  Member& member = members_[node];
  if (member.is_alive == alive) return;
  member.is_alive = alive;
  member.down_since = context_.host.get_time();
  if (alive) detector_.reset_last_arrival(node, context_.host.get_time());
  context_.host.write_log(
      fmt::format("{} is now {}", members_.format_address(node), alive ? "up" : "down"));
  listeners_.on_liveness_changed(node);
}

}  // namespace faultline::server
