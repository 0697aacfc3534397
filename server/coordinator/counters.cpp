#include "server/coordinator/counters.h"

#include "server/data/counter.h"
#include "server/data/encoding.h"

namespace faultline::server {
namespace {

void report_counter_error(const WriteHandler& done, ConsistencyLevel level, bool has_failed) {
  const cql::Error error = make_write_error({level, 1, 0, has_failed ? 1 : 0}, "COUNTER");
  done(&error);
}

}  // namespace

CounterCoordinator::CounterCoordinator(const ReplicaContext& replica) : replica_(replica) {
  replica.messenger.register_handler(
      Verb::counter, [this](const RequestHeader& request, std::string_view payload) {
        ByteReader in(payload);
        ByteReader mutation(in.read_length_prefixed());
        const auto level = static_cast<ConsistencyLevel>(in.read_vint());
        if (level > ConsistencyLevel::local_one)
          throw MalformedBytesError("invalid consistency level in a counter request");
        // A timeout gets no response, so the coordinator times out too.
        const auto send_response = [this, request](const cql::Error* error) {
          if (error == nullptr) {
            replica_.messenger.send_response(request);
            return;
          }
          if (error->code != cql::ErrorCode::write_timeout)
            replica_.messenger.send_failure(request);
        };
        const Duration timeout = replica_.get_settings().counter_write_request_timeout;
        apply_as_leader({decode_mutation(mutation), level,
                         replica_.compute_deadline(replica_.get_time(), timeout), send_response});
      });
}

void CounterCoordinator::write_counter(const Mutation& mutation, ConsistencyLevel level,
                                       const WriteHandler& done) {
  const Duration timeout = replica_.get_settings().counter_write_request_timeout;
  const CounterUpdate update{mutation, level,
                             replica_.compute_deadline(replica_.get_time(), timeout), done};
  if (!replica_.context.has_bug(Bug::counter_applied_twice)) {
    send_to_leader(update);
    return;
  }
  send_to_leader({mutation, level, replica_.get_time() + timeout / 10,
                  [this, update](const cql::Error* error) {
                    const bool timed_out =
                        error != nullptr && error->code == cql::ErrorCode::write_timeout;
                    if (timed_out) {
                      send_to_leader(update);
                    } else {
                      update.done(error);
                    }
                  }});
}

void CounterCoordinator::send_to_leader(CounterUpdate update) {
  const TablePtr& table = replica_.catalog.find_table(update.mutation.table);
  if (!table) {
    report_counter_error(update.done, update.level, true);
    return;
  }
  const ReplicaPlanPtr plan = replica_.ring.get_write_plan(
      replica_.get_replication(*table), update.mutation.update.key.token, update.level);
  std::optional<cql::Error> error = check_available(*plan, replica_.members);
  const std::optional<NodeId> leader = select_leader(*plan);
  if (!error && !leader)
    error = make_unavailable_error(update.level, get_block_for(plan->requirement), 0);
  if (error) {
    update.done(&*error);
    return;
  }
  if (*leader == self) {
    apply_as_leader(std::move(update));
    return;
  }

  replica_.messenger.send_request_to_all(
      {&*leader, 1}, Verb::counter,
      encode_mutation_payload(encode_mutation(update.mutation),
                              to_bytes(static_cast<std::uint8_t>(update.level))),
      update.deadline,
      [done = update.done](NodeId, MessagingService::Response send_response) {
        if (send_response) {
          done(nullptr);
        } else {
          report_counter_error(done, ConsistencyLevel::one, true);
        }
        return true;
      },
      [done = update.done] { report_counter_error(done, ConsistencyLevel::one, false); });
}

// Returns a random live replica of the local datacenter, with no preference for this node, or else
// the nearest live replica.
std::optional<NodeId> CounterCoordinator::select_leader(const ReplicaPlan& plan) const {
  const MemberTable& members = replica_.members;
  NodeIds candidates = replica_.filter_live_nodes(
      std::span(plan.replicas).first(plan.replicas.size() - plan.pending_count));
  std::erase_if(candidates, [&](NodeId node) { return !members[node].state.is_serving; });
  NodeIds local = candidates;
  std::erase_if(local, [&](NodeId node) { return members.get_dc(node) != members.get_dc(self); });
  if (!local.empty()) return replica_.context.host.get_random().pick_element(local);
  if (candidates.empty() || is_local(plan.level)) return std::nullopt;
  return candidates.front();
}

void CounterCoordinator::apply_as_leader(CounterUpdate update) {
  const Table& table = *replica_.require_table(update.mutation.table);
  const CounterKey key{table.id, update.mutation.update.key};
  const ReplicaPlanPtr plan =
      replica_.ring.get_write_plan(replica_.get_replication(table), key.second.token, update.level);
  if (const auto error = check_available(*plan, replica_.members)) {
    update.done(&*error);
    return;
  }
  std::deque<CounterUpdate>& queue = queues_[key];
  queue.push_back(std::move(update));
  if (queue.size() == 1) apply_first_update(key);
}

void CounterCoordinator::apply_first_update(const CounterKey& key) {
  Partition& update = queues_.at(key).front().mutation.update;
  const StatusCallback on_applied = [this, key](const Status& status) {
    replicate_first_update(key, status);
  };
  try {
    ReadCommand command{.table = replica_.require_table(key.first),
                        .key = key.second,
                        .now = to_epoch_seconds(replica_.context.host.get_wall_clock())};
    for (const Row& row : update.rows)
      command.slices.push_back(Slice::make_for_row(row.clustering));
    if (update.rows.empty()) command.slices.push_back({.end = ""});  // only the static cells
    ReadResult stored = replica_.store.read_partitions(command);
    Partition current =
        stored.partitions.empty() ? Partition{} : std::move(stored.partitions.front());
    replica_.counter_cache.merge_cached_shards(key.first, update, current);
    apply_counter_update_as_leader(update, current,
                                   hash_bytes(replica_.members[self].state.host_id));
    replica_.counter_cache.store_shards(key.first, update);
    replica_.store.apply_mutation(queues_.at(key).front().mutation, on_applied);
  } catch (const std::runtime_error& error) {
    replica_.context.host.schedule_task(
        0ns, [on_applied, status = Status::make_failure(error.what())] { on_applied(status); });
  }
}

void CounterCoordinator::replicate_first_update(const CounterKey& key, const Status& applied) {
  std::deque<CounterUpdate>& queue = queues_.at(key);
  CounterUpdate update = std::move(queue.front());
  queue.pop_front();
  if (queue.empty()) {
    queues_.erase(key);
  } else {
    apply_first_update(key);
  }

  if (!applied.is_ok() || !replica_.catalog.find_table(key.first)) {
    report_counter_error(update.done, update.level, true);
    return;
  }
  ReplicaWrite write_counter = make_write(replica_, update.mutation, update.level);
  write_counter.type = "COUNTER";
  write_counter.deadline = update.deadline;
  write_counter.is_applied_locally = true;
  send_write(replica_, std::move(write_counter), std::move(update.done));
}

}  // namespace faultline::server
