#include "server/coordinator/batchlog.h"

#include <algorithm>

#include "runtime/wait.h"
#include "server/coordinator/truncation.h"
#include "server/data/encoding.h"

// A batch ID is the coordinator's wall-clock timestamp followed by a random number. The stored
// value is the batch's length-prefixed mutations.
namespace faultline::server {
namespace {

constexpr Duration initial_replay_delay = 3s;
constexpr Duration replay_period = 10s;
constexpr std::size_t batchlog_replica_count = 2;
constexpr std::size_t id_size = 16;

Timestamp get_batch_timestamp(std::string_view id) {
  return ByteReader(id).read_fixed<Timestamp>();
}

}  // namespace

Batchlog::Batchlog(const ReplicaContext& replica)
    : replica_(replica),
      replay_task_(replica.context.host, initial_replay_delay, replay_period, [this] {
        replay_batches([](const Status&) {});
        if (has_pending_batches()) replay_task_.schedule_run();
      }) {
  MessagingService& messaging = replica.messenger;
  messaging.register_handler(
      Verb::batch_store, [this](const RequestHeader& request, std::string_view payload) {
        ByteReader in(payload);
        const std::string id(in.read_raw(id_size));
        unconfirmed_.insert(id);
        const StatusCallback acknowledge = replica_.messenger.make_ack_callback(request);
        replica_.store.put_state(MetadataNamespace::batchlog, id, in.get_remaining(),
                                 [this, id, acknowledge](const Status& status) {
                                   if (status.is_ok()) unconfirmed_.erase(id);
                                   acknowledge(status);
                                 });
        replay_task_.schedule_run();
      });
  messaging.register_handler(Verb::batch_remove, [this](const RequestHeader&, std::string_view id) {
    replica_.store.erase_state(MetadataNamespace::batchlog, id, {});
  });
  if (has_pending_batches()) replay_task_.schedule_run();
}

void Batchlog::write_batch(const std::vector<Mutation>& mutations, ConsistencyLevel level,
                           const WriteHandler& done) {
  NodeIds endpoints = select_batchlog_endpoints();
  if (endpoints
          .empty()) {  // also at ANY: Cassandra selects itself, but still requires two replicas
    const cql::Error error =
        make_unavailable_error(ConsistencyLevel::two, batchlog_replica_count, 0);
    done(&error);
    return;
  }
  Host& host = replica_.context.host;
  const std::string id =
      to_bytes(host.get_wall_clock()).append(to_bytes(host.get_random().next_uint64()));
  std::string entry = id;
  std::vector<ReplicaWrite> writes;
  for (const Mutation& mutation : mutations) {
    ReplicaWrite& write_batch = writes.emplace_back(make_write(replica_, mutation, level));
    if (const auto error = check_available(*write_batch.plan, replica_.members)) {
      done(&*error);
      return;
    }
    write_batch.type = "BATCH";
    ByteWriter(entry).write_length_prefixed(write_batch.mutation);
  }

  const Task remove_batch = [this, endpoints, id] {
    for (const NodeId endpoint : endpoints)
      replica_.messenger.send_one_way(endpoint, Verb::batch_remove, id);
  };
  const auto counts = std::make_shared<ResponseCounts>(
      ResponseCounts{endpoints.size() == 1 ? ConsistencyLevel::one : ConsistencyLevel::two,
                     static_cast<int>(endpoints.size())});
  const Task report_error = [counts, done] {
    const cql::Error error = make_write_error(*counts, "BATCH_LOG");
    done(&error);
  };
  const Time deadline = writes.front().deadline;
  replica_.messenger.send_request_to_all(
      endpoints, Verb::batch_store, entry, deadline,
      [=, this, writes = std::move(writes)](NodeId, MessagingService::Response response) mutable {
        if (response) {
          ++counts->received_count;
        } else {
          ++counts->failure_count;
          report_error();
        }
        if (counts->received_count == counts->required_count)
          send_writes(std::move(writes), remove_batch, done);
        return !response || counts->received_count == counts->required_count;
      },
      report_error);
}

// Returns two live nodes of the local datacenter, preferably on two different non-local racks. In a
// datacenter of one or two nodes, returns those, whether up or down.
NodeIds Batchlog::select_batchlog_endpoints() const {
  const MemberTable& members = replica_.members;
  const NodeInfo& local_info = members[self].state.node_info;
  NodeIds nodes = members.select_nodes([&](const Member& member) {
    return member.has_tokens() && member.state.node_info.dc == local_info.dc;
  });
  if (nodes.size() <= batchlog_replica_count) return nodes;
  std::erase_if(nodes, [&](NodeId node) { return node == self || !members[node].is_alive; });
  if (nodes.size() <= batchlog_replica_count) return nodes;

  const auto get_rack = [&](NodeId node) -> const std::string& {
    return members[node].state.node_info.rack;
  };
  NodeIds other_rack_nodes = nodes;
  std::erase_if(other_rack_nodes, [&](NodeId node) { return get_rack(node) == local_info.rack; });
  if (other_rack_nodes.size() >= batchlog_replica_count) nodes = other_rack_nodes;
  replica_.context.host.get_random().shuffle(nodes);
  const auto second = std::ranges::find_if(
      nodes, [&](NodeId node) { return get_rack(node) != get_rack(nodes[0]); });
  return {nodes[0], second == nodes.end() ? nodes[1] : *second};
}

void Batchlog::send_writes(std::vector<ReplicaWrite> writes, const Task& remove_batch,
                           const WriteHandler& done) {
  if (replica_.context.has_bug(Bug::batchlog_removed_early)) remove_batch();
  const WriteHandler on_write_done =
      make_write_barrier(writes.size(), [remove_batch, done](const cql::Error* error) {
        if (error == nullptr) remove_batch();
        done(error);
      });
  for (ReplicaWrite& write_batch : writes)
    send_write(replica_, std::move(write_batch), on_write_done);
}

void Batchlog::replay_batches(StatusCallback done) {
  const Timestamp max_timestamp = replica_.context.host.get_wall_clock() -
                                  to_micros(2 * replica_.get_settings().write_request_timeout);
  std::vector<std::pair<std::string, std::string>> due;
  for (const auto& [id, mutations] : replica_.store.get_state(MetadataNamespace::batchlog)) {
    if (get_batch_timestamp(id) > max_timestamp) break;
    // A crash during its replay would leave the batch partly applied, with no record of it.
    if (unconfirmed_.contains(id)) continue;
    if (replaying_.insert(id).second) due.emplace_back(id, mutations);
  }
  const StatusCallback replayed = make_countdown_callback(due.size() + 1, std::move(done));
  replica_.context.host.schedule_task(0ns, [replayed] { replayed({}); });
  for (const auto& [id, mutations] : due) {
    replay_batch(id, ByteReader(mutations), [this, id = id, replayed](const Status& status) {
      replaying_.erase(id);
      if (status.is_ok()) {
        replica_.store.erase_state(MetadataNamespace::batchlog, id, replayed);
      } else {
        replayed(status);
      }
    });
  }
}

// Each replica gets the write or a durable hint, even if hinted handoff is disabled.
void Batchlog::replay_batch(const std::string& id, ByteReader mutations,
                            const StatusCallback& done) {
  const Timestamp written_at = get_batch_timestamp(id);
  const Seconds age =
      to_epoch_seconds(replica_.context.host.get_wall_clock()) - to_epoch_seconds(written_at);
  std::vector<ReplicaWrite> writes;
  while (!mutations.empty()) {
    ByteReader in(mutations.read_length_prefixed());
    const Mutation mutation = decode_mutation(in);
    if (!replica_.catalog.find_table(mutation.table)) continue;
    if (written_at <= get_truncation_time(replica_, mutation.table)) continue;
    ReplicaWrite& write_batch =
        writes.emplace_back(make_write(replica_, mutation, ConsistencyLevel::all));
    // A tombstone that shadows this write may have been purged.
    if (age >= write_batch.gc_grace) {
      done({});
      return;
    }
    write_batch.created_at = written_at;
    write_batch.hint_policy = HintPolicy::always;
    ReplicaPlan all_live = *write_batch.plan;
    const NodeIds live = replica_.filter_live_nodes(all_live.replicas);
    all_live.requirement = {{live, static_cast<int>(live.size())}};
    write_batch.plan = std::make_shared<const ReplicaPlan>(std::move(all_live));
  }
  if (writes.empty()) {
    done({});
    return;
  }
  replica_.context.coverage.record_hit(CoveragePoint::batchlog_replay);
  const StatusCallback sent = make_countdown_callback(
      writes.size(), [this, done](const Status&) { replica_.hints.sync_hints(done); });
  for (ReplicaWrite& write_batch : writes) {
    send_write(replica_, std::move(write_batch), [sent](const cql::Error*) { sent({}); });
  }
}

}  // namespace faultline::server
