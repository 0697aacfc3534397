#include "server/coordinator/write_executor.h"

#include <algorithm>
#include <map>
#include <utility>

#include "server/coordinator/truncation.h"
#include "server/data/encoding.h"

// In a cross-datacenter write, the mutation is followed by the coordinator's address, and then by
// the addresses of the replicas to which the receiver forwards it.
namespace faultline::server {
namespace {

class WriteExecutor final : public RequestCallback {
 public:
  WriteExecutor(const ReplicaContext& replica, ReplicaWrite write, WriteHandler done)
      : replica_(replica), write_(std::move(write)), done_(std::move(done)) {}

  void start_request(MessageId id) {
    id_ = id;
    nodes_.reserve(write_.plan->replicas.size());
    for (const NodeId node : write_.plan->replicas) {
      if (replica_.members[node].is_alive) {
        nodes_.push_back(node);
      } else if (write_.hint_policy != HintPolicy::unresponsive_only) {
        store_hint(node);
      }
    }
    send_to_live_replicas();
    if (write_.is_applied_locally) {
      on_response(self, {});
    } else {
      process_responses();
    }
  }

  void on_response(NodeId from, std::string_view) override {
    const auto node = find_pending_replica(from);
    if (node != nodes_.end()) std::iter_swap(node, nodes_.begin() + ack_count_++);
    process_responses();
  }

  void on_failure(NodeId from) override {
    const auto node = find_pending_replica(from);
    if (node == nodes_.end()) return;
    nodes_.erase(node);
    failed_.push_back(from);
    store_hint(from);
    process_responses();
  }

  void on_timer() override {
    replica_.messenger.get_callbacks().remove_callback(id_);
    for (const NodeId node : std::span(nodes_).subspan(ack_count_)) store_hint(node);
    if (!done_) return;
    if (is_level_met()) {
      report_result(nullptr);
    } else {
      report_error(0);
    }
  }

 private:
  NodeIds::iterator find_pending_replica(NodeId node) {
    return std::find(nodes_.begin() + ack_count_, nodes_.end(), node);
  }

  void send_to_live_replicas() {
    const MemberTable& members = replica_.members;
    std::map<std::string_view, NodeIds> remote;
    for (const NodeId node : nodes_) {
      if (write_.verb != Verb::write) {
        send_mutation(node, write_.suffix);
      } else if (node == self) {
        if (!write_.is_applied_locally) apply_locally();
      } else if (members.get_dc(node) == members.get_dc(self)) {
        send_mutation(node, {});
      } else {
        remote[members.get_dc(node)].push_back(node);
      }
    }
    for (auto& [dc, replicas] : remote) {
      const NodeId forwarder = replica_.context.host.get_random().pick_element(replicas);
      std::erase(replicas, forwarder);
      send_mutation(forwarder, write_to_bytes([&, &others = replicas](ByteWriter& out) {
                      out.write_fixed(members[self].address);
                      for (const NodeId node : others) out.write_fixed(members[node].address);
                    }));
    }
  }

  void send_mutation(NodeId to, std::string_view suffix) {
    replica_.messenger.send_message(
        to, write_.verb, encode_mutation_payload(write_.mutation, suffix), id_, write_.deadline);
  }

  void apply_locally() {
    RequestCallbacks* callbacks = &replica_.messenger.get_callbacks();
    replica_.store.apply_mutation(
        std::string_view(write_.mutation), [callbacks, id = id_](const Status& status) {
          const std::shared_ptr<RequestCallback> executor = callbacks->find(id);
          if (!executor) return;
          if (status.is_ok()) {
            executor->on_response(self, {});
          } else {
            executor->on_failure(self);
          }
        });
  }

  void store_hint(NodeId node) {
    if (node == self) return;
    if (write_.hint_policy != HintPolicy::always && !replica_.hints.should_hint(node)) return;
    replica_.hints.store_hint(node, {write_.mutation, write_.created_at,
                                     write_.created_at + write_.gc_grace * 1'000'000});
    hinted_.push_back(node);
  }

  bool is_level_met() const {
    const ReplicaPlan& plan = *write_.plan;
    const ServerContext& context = replica_.context;
    const std::span acked(nodes_.data(), ack_count_);
    if (plan.level == ConsistencyLevel::any) return ack_count_ > 0 || !hinted_.empty();
    if (context.has_bug(Bug::local_quorum_counts_remote) && is_local(plan.level)) {
      return ack_count_ >= get_block_for(plan.requirement);
    }
    if (context.has_bug(Bug::hint_counts_as_ack)) {
      return ack_count_ + std::ssize(hinted_) >= get_block_for(plan.requirement);
    }
    return faultline::is_requirement_met(plan.requirement, acked);
  }

  // As in Cassandra, replicas that are marked down do not count as failed, so such a write times
  // out.
  bool is_level_unreachable() const {
    if (failed_.empty()) return false;
    NodeIds possible = write_.plan->replicas;
    std::erase_if(possible, [&](NodeId node) { return contains(failed_, node); });
    return possible.empty() || !faultline::is_requirement_met(write_.plan->requirement, possible);
  }

  void process_responses() {
    if (done_ && is_level_met()) report_result(nullptr);
    if (done_ && is_level_unreachable()) report_error(static_cast<int>(failed_.size()));
    if (!done_ && ack_count_ == std::ssize(nodes_))
      replica_.messenger.get_callbacks().remove_callback(id_);
  }

  void report_error(int failure_count) {
    const ReplicaPlan& plan = *write_.plan;
    if (plan.level == ConsistencyLevel::any) {
      report_result(nullptr);  // even where no hint could be stored
      return;
    }
    ResponseCounts counts{plan.level, get_block_for(plan.requirement), 0, failure_count};
    for (const ReplicaQuota& quota : plan.requirement) {
      const auto is_in_quota = [&](NodeId node) { return contains(quota.nodes, node); };
      counts.received_count +=
          std::min<int>(std::count_if(nodes_.begin(), nodes_.begin() + ack_count_, is_in_quota),
                        quota.required_count);
    }
    const cql::Error error = make_write_error(counts, write_.type);
    report_result(&error);
  }

  void report_result(const cql::Error* error) { std::exchange(done_, nullptr)(error); }

  const ReplicaContext& replica_;
  ReplicaWrite write_;
  WriteHandler done_;
  MessageId id_ = 0;
  NodeIds nodes_;  // the first `ack_count_` have acknowledged; the others are pending
  int ack_count_ = 0;
  NodeIds failed_;
  NodeIds hinted_;
};

void apply_write(const ReplicaContext& replica, RequestHeader request, ByteReader in) {
  const std::string_view mutation = in.read_length_prefixed();
  if (!in.empty()) {
    const std::string_view coordinator = in.read_raw(sizeof(internode::Address));
    request.from =
        replica.members.get_or_add_id(ByteReader(coordinator).read_fixed<internode::Address>());
    while (!in.empty()) {
      replica.messenger.send_message(
          replica.members.get_or_add_id(in.read_fixed<internode::Address>()), Verb::write,
          encode_mutation_payload(mutation, coordinator), request.id, request.expires);
    }
  }
  replica.store.apply_mutation(mutation, replica.messenger.make_ack_callback(request));
}

void apply_hint(const ReplicaContext& replica, const Hint& hint, const StatusCallback& done) {
  ByteReader in(hint.write);
  Mutation mutation = decode_mutation(in);
  const TablePtr& table = replica.catalog.find_table(mutation.table);
  if (!table || hint.created_at <= get_truncation_time(replica, mutation.table)) {
    done({});
    return;
  }

  const ReplicaPlanPtr plan = replica.ring.get_write_plan(
      replica.get_replication(*table), mutation.update.key.token, ConsistencyLevel::one);
  if (!contains(plan->replicas, self)) {  // the range has moved since
    for (const NodeId node : plan->replicas) {
      if (replica.hints.should_hint(node)) replica.hints.store_hint(node, hint);
    }
    done({});
    return;
  }
  if (replica.context.has_bug(Bug::hint_gets_new_timestamp)) {
    for_each_timestamp(mutation.update, [&](Timestamp& timestamp) {
      timestamp = replica.context.host.get_wall_clock();
    });
  }
  replica.store.apply_mutation(mutation, done);
}

}  // namespace

ReplicaWrite make_write(const ReplicaContext& replica, const Mutation& mutation,
                        ConsistencyLevel level) {
  const Table& table = *replica.require_table(mutation.table);
  ReplicaWrite write{.mutation = encode_mutation(mutation),
                     .gc_grace = table.options.gc_grace_seconds,
                     .plan = replica.ring.get_write_plan(replica.get_replication(table),
                                                         mutation.update.key.token, level),
                     .created_at = replica.context.host.get_wall_clock(),
                     .deadline = replica.compute_deadline(
                         replica.get_time(), replica.get_settings().write_request_timeout)};
  if (write.plan->pending_count > 0)
    replica.context.coverage.record_hit(CoveragePoint::pending_write);
  return write;
}

void send_write(const ReplicaContext& replica, ReplicaWrite write, WriteHandler done) {
  const Time deadline = write.deadline;
  const auto executor = std::make_shared<WriteExecutor>(replica, std::move(write), std::move(done));
  executor->start_request(replica.messenger.get_callbacks().register_callback(executor, deadline));
}

void register_write_handlers(const ReplicaContext& replica) {
  for (const Verb verb : {Verb::write, Verb::read_repair}) {
    replica.messenger.register_handler(
        verb, [&replica](const RequestHeader& request, std::string_view payload) {
          apply_write(replica, request, ByteReader(payload));
        });
  }
  replica.hints.set_applier([&replica](const Hint& hint, const StatusCallback& done) {
    apply_hint(replica, hint, done);
  });
}

std::string encode_mutation_payload(std::string_view mutation, std::string_view suffix) {
  std::string payload;
  payload.reserve(mutation.size() + suffix.size() + sizeof(std::uint32_t));
  ByteWriter out(payload);
  out.write_length_prefixed(mutation);
  out.write_raw(suffix);
  return payload;
}

}  // namespace faultline::server
