#include "server/membership/lifecycle.h"

#include <algorithm>

#include "server/membership/saved_members.h"

namespace faultline::server {
namespace {

// How long a starting node waits for unreachable peers before it accepts clients.
constexpr Duration peer_wait_timeout = 1s;
constexpr Duration stream_retry_delay = 5s;
constexpr Duration no_timeout = Duration::max();

std::string generate_uuid(Random& random) {
  std::string uuid = to_bytes(random.next_uint64());
  uuid += to_bytes(random.next_uint64());
  uuid[6] = static_cast<char>((uuid[6] & 0x0F) | 0x40);
  uuid[8] = static_cast<char>((uuid[8] & 0x3F) | 0x80);
  return uuid;
}

// The data on disk was placed according to the previous location.
void check_location_unchanged(const std::string& field_name, const std::string& before,
                              const std::string& current, const std::string& override_name) {
  if (before == current) return;
  throw HarnessError("cannot start: the node's " + field_name + " (" + current +
                     ") differs from its previous one (" + before + "); set " + override_name +
                     "=true to start anyway");
}

}  // namespace

NodeLifecycle::NodeLifecycle(const ReplicaContext& replica, const NodeConfig& config,
                             Streamer& streamer, Batchlog& batchlog, NativeTransport& front_end)
    : replica_(replica),
      config_(config),
      batchlog_(batchlog),
      front_end_(front_end),
      gossiper_(
          replica.context, replica.members, replica.messenger, config.cluster_name,
          {[this](NodeId node, const ApplicationState& before) { on_state_changed(node, before); },
           [this](NodeId node) { on_liveness_changed(node); }}),
      schema_sync_(replica, gossiper_),
      range_streamer_(replica, gossiper_, streamer) {}

void NodeLifecycle::start_node() {
  Host& host = replica_.context.host;
  const MemberStatus member_status = restore_identity();
  save_member(replica_.store, replica_.members[self], {});
  gossiper_.start_gossip(config_.seeds);
  replica_.ring.rebuild_layout();

  const Job sync_store = [this](const StatusCallback& next) {
    replica_.store.sync_commit_log(next);
  };
  const Job wait_for_peers =
      make_wait_job(host, [this] { return has_cluster_state(); }, peer_wait_timeout);
  run_sequentially(host, {sync_store, wait_for_peers}, [this, member_status](const Status& status) {
    if (!status.is_ok()) {
      stop_serving(status.get_message());
      return;
    }
    if (member_status == MemberStatus::normal) {
      begin_serving();
    } else {
      bootstrap_data(member_status);
    }
  });
}

// Sets this node's application state, from its previous incarnation if any. Returns the member
// status to enter next.
MemberStatus NodeLifecycle::restore_identity() {
  Host& host = replica_.context.host;
  Member& local = replica_.members[self];
  ApplicationState& state = local.state;
  if (!load_members(replica_.store, replica_.members)) {
    state.host_id = generate_uuid(host.get_random());
    state.node_info = config_.node_info;
    if (config_.replace) {
      state.member_status = MemberStatus::replacing;
    } else if (config_.bootstrap) {
      state.member_status = MemberStatus::not_joined;
    } else {
      state.member_status = MemberStatus::normal;
    }
  }
  if (state.member_status == MemberStatus::left) {
    throw HarnessError("this node was decommissioned, and cannot rejoin with its old data");
  }
  if (state.member_status == MemberStatus::leaving) state.member_status = MemberStatus::normal;
  if (!replica_.get_settings().ignore_dc)
    check_location_unchanged("datacenter", state.node_info.dc, config_.node_info.dc,
                             "cassandra.ignore_dc");
  if (!replica_.get_settings().ignore_rack)
    check_location_unchanged("rack", state.node_info.rack, config_.node_info.rack,
                             "cassandra.ignore_rack");
  state.node_info.dc = config_.node_info.dc;
  state.node_info.rack = config_.node_info.rack;
  state.client_endpoint = config_.cql;
  state.is_serving = state.is_shut_down = false;
  state.schema_version = replica_.catalog.get_version();
  local.heartbeat_state = {.generation = std::max<std::uint64_t>(
                               host.get_wall_clock(), local.heartbeat_state.generation + 1)};
  return state.member_status == MemberStatus::not_joined ? MemberStatus::joining
                                                         : state.member_status;
}

bool NodeLifecycle::has_cluster_state() const {
  const auto is_awaited = [](const Member& member) {
    return !member.is_alive && (member.has_tokens() || member.heartbeat_state.generation == 0);
  };
  return replica_.members.select_nodes(is_awaited).empty() && schema_sync_.has_schema_agreement();
}

// Cassandra leaves a failed bootstrap for the operator to resume. Here it is simply tried again.
void NodeLifecycle::bootstrap_data(MemberStatus member_status) {
  Host& host = replica_.context.host;
  const auto has_schema = [this] {
    const bool is_only_node = replica_.members.size() == 1;
    const bool has_live_peer = replica_.members.select_nodes(&Member::is_alive).size() > 1;
    return is_only_node ||
           (gossiper_.has_peer_response() && has_live_peer && schema_sync_.has_schema_agreement());
  };
  const Job fetch_ranges = [this, member_status](const StatusCallback& next) {
    if (member_status == MemberStatus::joining) {
      range_streamer_.fetch_for_join(next);
    } else {
      range_streamer_.fetch_local_ranges({}, next);
    }
  };
  run_sequentially(
      host,
      {make_wait_job(host, has_schema, no_timeout), make_status_change_job(member_status),
       make_delay_job(host, member_status == MemberStatus::joining ? ring_delay : 0s), fetch_ranges,
       make_status_change_job(MemberStatus::normal)},
      [this, &host, member_status](const Status& status) {
        if (status.is_ok()) {
          begin_serving();
          return;
        }
        host.write_log("streaming failed, retrying: " + status.get_message());
        host.schedule_task(stream_retry_delay,
                           [this, member_status] { bootstrap_data(member_status); });
      });
}

void NodeLifecycle::begin_serving() {
  if (replica_.members[self].state.is_shut_down) return;
  front_end_.start_listening(config_.cql);
  gossiper_.update_local_state([](ApplicationState& state) { state.is_serving = true; });
  replica_.context.host.write_log("serving clients");
}

Job NodeLifecycle::make_status_change_job(MemberStatus member_status) {
  return [this, member_status](const StatusCallback& done) {
    gossiper_.update_local_state(
        [&](ApplicationState& state) { state.member_status = member_status; });
    replica_.store.sync_commit_log(done);
  };
}

void NodeLifecycle::decommission_node(const StatusCallback& done) {
  Host& host = replica_.context.host;
  const MemberTable& members = replica_.members;
  if (members[self].state.member_status != MemberStatus::normal ||
      !members[self].state.is_serving) {
    done(Status::make_failure("only a node in the normal state can be decommissioned"));
    return;
  }
  if (members
          .select_nodes([](const Member& member) {
            return member.state.member_status == MemberStatus::normal;
          })
          .size() < 2) {
    done(Status::make_failure("no other normal nodes in the ring"));
    return;
  }
  const Duration batch_timeout = 2 * replica_.get_settings().write_request_timeout;
  const Jobs decommission_steps{
      make_status_change_job(MemberStatus::leaving),
      make_delay_job(host, std::max(ring_delay, batch_timeout)),
      [this](const StatusCallback& next) { range_streamer_.push_local_ranges(next); },
      [this](const StatusCallback& next) { batchlog_.replay_batches(next); },
      [this](const StatusCallback& next) { transfer_hints(next); }};
  run_sequentially(host, decommission_steps, [this, &host, done](const Status& status) {
    if (!status.is_ok()) {
      make_status_change_job(MemberStatus::normal)([done, status](const Status&) { done(status); });
      return;
    }
    run_sequentially(host,
                     {make_status_change_job(MemberStatus::left), make_delay_job(host, ring_delay),
                      [this](const StatusCallback& next) { drain_node(next); }},
                     done);
  });
}

void NodeLifecycle::transfer_hints(const StatusCallback& done) {
  NodeIds recipients = replica_.ring.sort_by_proximity(
      replica_.filter_live_nodes(replica_.members.select_nodes(&Member::has_tokens)));
  std::erase(recipients, self);
  if (!replica_.get_settings().transfer_hints_on_decommission ||
      !replica_.hints.has_pending_hints()) {
    done({});
    return;
  }
  if (recipients.empty()) {
    done(Status::make_failure("no live node to transfer hints to"));
    return;
  }
  replica_.hints.transfer_hints(recipients.front(), done);
}

void NodeLifecycle::drain_node(const StatusCallback& done) {
  stop_serving("drained");
  replica_.messenger.shut_down();
  run_sequentially(replica_.context.host,
                   {[this](const StatusCallback& next) { replica_.hints.sync_hints(next); },
                    [this](const StatusCallback& next) { replica_.store.sync_commit_log(next); },
                    [this](const StatusCallback& next) { replica_.store.flush_memtables(next); }},
                   done);
}

void NodeLifecycle::stop_serving(const std::string& reason) {
  if (replica_.members[self].state.is_shut_down) return;
  replica_.context.host.write_log("stopping gossip and the client port: " + reason);
  front_end_.stop_listening();
  gossiper_.shut_down();
}

void NodeLifecycle::on_state_changed(NodeId node, const ApplicationState& before) {
  const Member& member = replica_.members[node];
  const ApplicationState& state = member.state;
  save_member(replica_.store, member, {});
  schema_sync_.check_peer_version(node);
  if (state.member_status != before.member_status || state.node_info != before.node_info) {
    replica_.ring.rebuild_layout();
    replica_.store.sync_commit_log({});
  }
  if (node == self) return;
  if (state.member_status == MemberStatus::left && before.member_status != MemberStatus::left) {
    replica_.hints.on_node_left(node);
    front_end_.broadcast_node_event(NodeEvent::removed, state.client_endpoint);
  } else if (state.member_status == MemberStatus::normal &&
             before.member_status <= MemberStatus::joining) {
    front_end_.broadcast_node_event(NodeEvent::joined, state.client_endpoint);
  }
  if (member.is_alive && state.is_serving && !before.is_serving)
    front_end_.broadcast_node_event(NodeEvent::up, state.client_endpoint);
}

void NodeLifecycle::on_liveness_changed(NodeId node) {
  const Member& member = replica_.members[node];
  if (!member.is_alive) {
    front_end_.broadcast_node_event(NodeEvent::down, member.state.client_endpoint);
    return;
  }
  if (member.state.is_serving)
    front_end_.broadcast_node_event(NodeEvent::up, member.state.client_endpoint);
  schema_sync_.check_peer_version(node);
  if (replica_.hints.has_pending_hints()) replica_.hints.on_node_up();
}

}  // namespace faultline::server
