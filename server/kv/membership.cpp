#include "server/kv/membership.h"

#include <algorithm>

#include "server/kv/anti_entropy.h"
#include "server/kv/client_port.h"
#include "server/membership/saved_members.h"

namespace faultline::kv {
namespace {

using server::ApplicationState;
using server::Member;
using server::MemberStatus;
using server::self;

constexpr Duration peer_wait_timeout = 1s;
constexpr Duration handoff_timeout = 60s;
constexpr Duration retry_delay = 5s;
// The time for a ring change to reach every node and client, and for in-flight requests to end.
constexpr Duration ring_delay = 3s;

}  // namespace

MembershipManager::MembershipManager(NodeContext& node_context, server::MemberTable& members,
                                     HandoffManager& handoff, const server::NodeConfig& config)
    : node_context_(node_context),
      host_(node_context.context.host),
      members_(members),
      handoff_(handoff),
      config_(config),
      gossiper_(
          node_context.context, members, node_context.messaging, config.cluster_name,
          {[this](NodeId node, const ApplicationState& before) { on_state_changed(node, before); },
           [](NodeId) {}}) {
  // A joining node sends this to each node, which responds once its handoff is complete.
  node_context.messaging.register_handler(
      internode::Verb::replication_done,
      [this](const server::RequestHeader& request, std::string_view) {
        if (!members_[request.from].has_tokens())
          return node_context_.messaging.send_failure(request);
        make_handoff_wait_job()(node_context_.messaging.make_ack_callback(request));
      });
}

void MembershipManager::start_node() {
  const bool is_new = !load_members(node_context_.store, members_);
  if (is_new) {
    const bool is_joining = config_.bootstrap && !config_.replace;
    members_[self].state = {is_joining ? MemberStatus::not_joined : MemberStatus::normal,
                            config_.node_info};
  }
  restore_identity();
  gossiper_.start_gossip(config_.seeds);
  node_context_.peers.refresh_routes();
  const auto is_ring_alive = [this] {
    return members_
        .select_nodes([](const Member& member) { return member.has_tokens() && !member.is_alive; })
        .empty();
  };
  run_sequentially(
      host_,
      {[this](const StatusCallback& next) { node_context_.store.sync_commit_log(next); },
       make_wait_job(
           host_, [this] { return has_all_seed_states(); }, Duration::max()),
       make_wait_job(host_, is_ring_alive, peer_wait_timeout)},
      [this, is_new](const Status& status) {
        if (!status.is_ok()) {
          stop_serving(status.get_message());
          return;
        }
        node_context_.has_ring_view = true;
        handoff_.schedule_handoff();
        if (members_[self].state.member_status == MemberStatus::not_joined) {
          fetch_data(false);
          return;
        }
        if (is_new && config_.replace) {
          fetch_data(true);
        } else {
          begin_serving();
        }
      });
}

void MembershipManager::restore_identity() {
  Member& local = members_[self];
  ApplicationState& state = local.state;
  if (state.member_status == MemberStatus::left) {
    throw HarnessError("this node has left the ring, and cannot rejoin with its old data");
  }
  if (state.member_status == MemberStatus::leaving) state.member_status = MemberStatus::normal;
  state.client_endpoint = config_.cql;
  state.is_serving = state.is_shut_down = false;
  node_context_.buckets.merge_state(state.schema_version);
  local.heartbeat_state = {.generation = std::max<std::uint64_t>(
                               host_.get_wall_clock(), local.heartbeat_state.generation + 1)};
  save_member(node_context_.store, local, {});
}

bool MembershipManager::has_all_seed_states() const {
  return std::ranges::all_of(config_.seeds, [&](Address seed) {
    return members_[members_.get_or_add_id(seed)].heartbeat_state.generation != 0;
  });
}

// A joining node receives its keys by handoff from their previous owners. A replacement node
// (`is_repair_only`) can only repair from the other replicas.
void MembershipManager::fetch_data(bool is_repair_only) {
  Jobs jobs{make_status_change_job(MemberStatus::normal), make_delay_job(host_, ring_delay)};
  for (const Peer& peer : node_context_.peers.get_routes().get_peers()) {
    if (!is_repair_only && peer.address != node_context_.peers.get_local_address())
      jobs.push_back(make_handoff_request_job(peer.address));
  }
  // Also after a join, because in a ring of fewer than N nodes no node hands off a key.
  jobs.emplace_back(
      [this](const StatusCallback& next) { repair_with_all_peers(node_context_, next); });
  run_sequentially(host_, std::move(jobs), [this, is_repair_only](const Status& status) {
    if (status.is_ok()) {
      begin_serving();
      return;
    }
    host_.write_log("data transfer failed, retrying: " + status.get_message());
    host_.schedule_task(retry_delay, [this, is_repair_only] { fetch_data(is_repair_only); });
  });
}

Job MembershipManager::make_handoff_request_job(Address node) {
  return [this, node](const StatusCallback& done) {
    node_context_.messaging.send_request(
        members_.get_or_add_id(node), internode::Verb::replication_done, {},
        host_.get_time() + handoff_timeout, [done](auto response) {
          done(response ? Status() : Status::make_failure("a peer did not complete its handoff"));
        });
  };
}

Job MembershipManager::make_handoff_wait_job() {
  return [this](const StatusCallback& done) {
    const auto is_handoff_complete = [this] { return !handoff_.is_pending(); };
    make_wait_job(host_, is_handoff_complete, handoff_timeout)([=](const Status&) {
      done(is_handoff_complete() ? Status()
                                 : Status::make_failure("timed out waiting for handoff"));
    });
  };
}

Job MembershipManager::make_status_change_job(MemberStatus member_status) {
  return [this, member_status](const StatusCallback& done) {
    gossiper_.update_local_state(
        [&](ApplicationState& state) { state.member_status = member_status; });
    node_context_.store.sync_commit_log(done);
  };
}

void MembershipManager::begin_serving() {
  if (members_[self].state.is_shut_down) return;
  client_port_ = serve_clients(node_context_, config_.cql, [this] { publish_bucket_settings(); });
  gossiper_.update_local_state([](ApplicationState& state) { state.is_serving = true; });
  host_.write_log("serving clients");
}

void MembershipManager::leave_ring(const StatusCallback& done) {
  const ApplicationState& local = members_[self].state;
  if (local.member_status != MemberStatus::normal || !local.is_serving ||
      node_context_.peers.get_routes().get_peers().size() < 2) {
    done(Status::make_failure(
        "only a serving node in the normal state can leave, and at least one node must remain"));
    return;
  }
  const Job reject_writes = [this](const StatusCallback& next) {
    node_context_.is_rejecting_writes = true;
    next({});
  };
  run_sequentially(
      host_,
      {make_status_change_job(MemberStatus::leaving), make_delay_job(host_, ring_delay),
       reject_writes, make_handoff_wait_job(), make_status_change_job(MemberStatus::left),
       make_delay_job(host_, ring_delay)},
      [this, done](const Status& status) {
        if (status.is_ok()) {
          stop_serving("the node has left the ring");
          done(status);
          return;
        }
        node_context_.is_rejecting_writes = members_[self].state.is_shut_down;
        make_status_change_job(MemberStatus::normal)([=](const Status&) { done(status); });
      });
}

void MembershipManager::remove_dead_node(Address node, const StatusCallback& done) {
  const NodeId id = members_.get_or_add_id(node);
  if (members_[id].is_alive || !members_[id].has_tokens()) {
    done(Status::make_failure("only a dead member of the ring can be removed"));
    return;
  }
  gossiper_.update_dead_node_state(
      id, [](ApplicationState& state) { state.member_status = MemberStatus::left; });
  node_context_.store.sync_commit_log(done);
}

void MembershipManager::stop_serving(const std::string& reason) {
  if (members_[self].state.is_shut_down) return;
  host_.write_log("stopping gossip and the client port: " + reason);
  node_context_.is_rejecting_writes = true;
  client_port_.reset();
  gossiper_.shut_down();
  node_context_.messaging.shut_down();
}

// Bucket settings are gossiped in the `schema_version` field.
void MembershipManager::publish_bucket_settings() {
  gossiper_.update_local_state([this](ApplicationState& state) {
    state.schema_version = node_context_.buckets.encode_state();
  });
  handoff_.schedule_handoff();
}

void MembershipManager::on_state_changed(NodeId node, const ApplicationState& before) {
  const ApplicationState& state = members_[node].state;
  save_member(node_context_.store, members_[node], {});
  if (state.member_status != before.member_status || state.node_info != before.node_info) {
    node_context_.peers.refresh_routes();
    node_context_.store.sync_commit_log({});
    handoff_.schedule_handoff();
  }
  if (node_context_.buckets.merge_state(state.schema_version)) publish_bucket_settings();
}

}  // namespace faultline::kv
