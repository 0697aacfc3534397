#include "server/membership/range_streamer.h"

#include <algorithm>

namespace faultline::server {
namespace {

constexpr Duration replication_timeout = stream_timeout + 10s;

Status make_no_source_error(TokenRange range) {
  return Status::make_failure("no live node to stream range (" + std::to_string(range.start) +
                              ", " + std::to_string(range.end) + "] from");
}

}  // namespace

RangeStreamer::RangeStreamer(const ReplicaContext& replica, Gossiper& gossiper, Streamer& streamer)
    : replica_(replica), gossiper_(gossiper), streamer_(streamer) {
  replica.messenger.register_handler(
      Verb::replication_done, [this](const RequestHeader& request, std::string_view payload) {
        fetch_ranges_of_dead_node(
            replica_.members.get_or_add_id(ByteReader(payload).read_fixed<internode::Address>()),
            replica_.messenger.make_ack_callback(request));
      });
}

void RangeStreamer::fetch_for_join(const StatusCallback& done) {
  Layout future = replica_.ring.get_layout();
  future[self].tokens = replica_.members[self].state.node_info.tokens;
  TransferPlan transfers;
  for (const RangeMovement& movement : compute_movements(future)) {
    if (!contains(movement.after, self) || movement.before.empty()) continue;
    NodeIds sources = movement.before;
    std::erase_if(sources, [&](NodeId node) { return contains(movement.after, node); });
    sources = replica_.filter_live_nodes(sources.empty() ? movement.before : sources);
    if (sources.empty()) {
      done(make_no_source_error(movement.range));
      return;
    }
    add_transfer(transfers, sources.front(), movement);
  }
  run_transfers(transfers, &Streamer::fetch_data, done);
}

void RangeStreamer::fetch_local_ranges(const std::string& source_dc, const StatusCallback& done) {
  TransferPlan transfers;
  for (const RangeMovement& movement : compute_movements(replica_.ring.get_layout())) {
    if (!contains(movement.after, self) || movement.after.size() == 1) continue;
    NodeIds sources = replica_.filter_live_nodes(movement.after);
    std::erase_if(sources, [&](NodeId node) {
      return node == self || (!source_dc.empty() && replica_.members.get_dc(node) != source_dc);
    });
    if (sources.empty()) {
      done(make_no_source_error(movement.range));
      return;
    }
    add_transfer(transfers, sources.front(), movement);
  }
  run_transfers(transfers, &Streamer::fetch_data, done);
}

void RangeStreamer::push_local_ranges(const StatusCallback& done) {
  TransferPlan transfers;
  for (const RangeMovement& movement : compute_movements(make_layout_without(self))) {
    for (const NodeId node : movement.after) {
      if (contains(movement.before, self) && !contains(movement.before, node))
        add_transfer(transfers, node, movement);
    }
  }
  run_transfers(transfers, &Streamer::push_data, done);
}

void RangeStreamer::remove_node(NodeId dead, const StatusCallback& done) {
  const Member& member = replica_.members[dead];
  const std::string name = replica_.members.format_address(dead);
  if (!member.has_tokens()) {
    done(Status::make_failure(name + " is not in the ring"));
    return;
  }
  if (member.is_alive) {
    done(Status::make_failure(name + " is alive; decommission it instead"));
    return;
  }

  const auto make_status_change_job = [this, dead](MemberStatus member_status) -> Job {
    return [this, dead, member_status](const StatusCallback& next) {
      gossiper_.update_dead_node_state(
          dead, [&](ApplicationState& state) { state.member_status = member_status; });
      next({});
    };
  };
  const Job restore_replica_count = [this, address = member.address](const StatusCallback& next) {
    Jobs requests;
    for (const NodeId node :
         replica_.filter_live_nodes(replica_.members.select_nodes(&Member::has_tokens))) {
      requests.emplace_back([this, node, address](const StatusCallback& on_response) {
        replica_.messenger.send_request(
            node, Verb::replication_done, to_bytes(address),
            replica_.get_time() + replication_timeout,
            [on_response,
             peer = replica_.members.format_address(node)](MessagingService::Response response) {
              on_response(response
                              ? Status{}
                              : Status::make_failure(peer + " could not stream its new ranges"));
            });
      });
    }
    run_concurrently(replica_.context.host, requests, next);
  };
  Host& host = replica_.context.host;
  run_sequentially(
      host,
      {make_status_change_job(MemberStatus::removing), make_delay_job(host, ring_delay),
       restore_replica_count, make_status_change_job(MemberStatus::left)},
      done);
}

// As in Cassandra, a range without a live replica moves to its new owner without data.
void RangeStreamer::fetch_ranges_of_dead_node(NodeId dead, const StatusCallback& done) {
  TransferPlan transfers;
  for (const RangeMovement& movement : compute_movements(make_layout_without(dead))) {
    if (!contains(movement.after, self) || contains(movement.before, self)) continue;
    const NodeIds sources = replica_.filter_live_nodes(movement.before);
    if (!sources.empty()) add_transfer(transfers, sources.front(), movement);
  }
  run_transfers(transfers, &Streamer::fetch_data, done);
}

std::vector<RangeStreamer::RangeMovement> RangeStreamer::compute_movements(
    const Layout& future) const {
  TokenMetadata& ring = replica_.ring;
  std::vector<RangeMovement> movements;
  for (const auto& [name, keyspace] : replica_.catalog.get_schema().keyspaces) {
    const Placement& before = ring.get_placement(keyspace.replication);
    const Placement after(future, keyspace.replication);
    const Placement& finer = after.get_range_count() > before.get_range_count() ? after : before;
    for (std::size_t index = 0; index < finer.get_range_count(); ++index) {
      const TokenRange range = finer.get_range(index);
      for (const auto& [table_name, table] : keyspace.tables) {
        movements.push_back({table->id, range,
                             ring.sort_by_proximity(before.get_replicas(range.end)),
                             ring.sort_by_proximity(after.get_replicas(range.end))});
      }
    }
  }
  return movements;
}

Layout RangeStreamer::make_layout_without(NodeId node) const {
  Layout future = replica_.ring.get_layout();
  if (node < future.size()) future[node].tokens.clear();
  return future;
}

void RangeStreamer::add_transfer(TransferPlan& transfers, NodeId peer,
                                 const RangeMovement& movement) {
  for (const TokenSpan& span : to_token_spans(movement.range))
    transfers[{peer, movement.table}].push_back(span);
}

void RangeStreamer::run_transfers(const TransferPlan& transfers, StreamMethod stream_method,
                                  const StatusCallback& done) {
  Jobs jobs;
  for (const auto& [key, spans] : transfers) {
    replica_.context.coverage.record_hit(CoveragePoint::range_stream);
    jobs.emplace_back([this, stream_method, peer = key.first,
                       request = StreamRequest{key.second, spans}](const StatusCallback& next) {
      (streamer_.*stream_method)(peer, request, PeerDownPolicy::wait, next);
    });
  }
  run_concurrently(replica_.context.host, jobs, done);
}

}  // namespace faultline::server
