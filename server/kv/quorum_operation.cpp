#include "server/kv/quorum_operation.h"

#include <algorithm>
#include <memory>
#include <utility>

#include <fmt/core.h>

namespace faultline::kv {
namespace {

using internode::Verb;

// The responses received so far.
struct QuorumCounts {
  int response_count = 0;
  int primary_count = 0;
  int durable_count = 0;
  int primary_quorum_count = 0;

  int count_fallbacks(const Quorum& quorum) const {
    return std::max(0, quorum.get_required_count() - primary_count);
  }
};

bool is_counted_as_primary(const QuorumOperation& operation, const ReplicaTarget& replica) {
  return replica.is_primary() || operation.bug == Bug::fallback_counts_as_primary;
}

// Returns Riak's error text, or an empty string if `quorum` is met.
std::string format_unmet_quorum(const Quorum& quorum, const QuorumCounts& counts, bool is_write) {
  const auto format_message = [](std::string_view name, int actual, int expected) {
    return fmt::format("{}-value unsatisfied: {}/{}", name, actual, expected);
  };
  if (counts.primary_quorum_count < quorum.primary_count) {
    return format_message(is_write ? "PW" : "PR", counts.primary_quorum_count,
                          quorum.primary_count);
  }
  if (counts.response_count < quorum.response_count)
    return format_message(is_write ? "W" : "R", counts.response_count, quorum.response_count);
  return counts.durable_count < quorum.durable_count
             ? format_message("DW", counts.durable_count, quorum.durable_count)
             : "";
}

class QuorumRead {
 public:
  QuorumRead(QuorumOperation operation, bool notfound_ok, ReplyHandler on_reply)
      : operation_(std::move(operation)),
        notfound_ok_(notfound_ok),
        on_reply_(std::move(on_reply)),
        responses_(operation_.replicas.size()),
        pending_count_(responses_.size()) {}

  const QuorumOperation& get_operation() const { return operation_; }

  void on_response(std::size_t index, std::optional<std::string_view> bytes) {
    if (bytes) {
      responses_[index] = decode_object(*bytes);
      merged_ = merge_objects(merged_, *responses_[index], operation_.config.versioning);
    }
    --pending_count_;
    const bool is_last = pending_count_ == 0;
    if (on_reply_) process_responses(is_last);
    if (is_last) repair_replicas();
  }

 private:
  // Without notfound_ok, an empty reply counts as a failure, as in riak_kv_get_core: the read ends
  // once the quorum cannot be met any more, and reports no value only if no replica had one.
  void process_responses(bool is_last) {
    QuorumCounts counts;
    int not_found_count = 0;
    int not_found_primaries = 0;
    bool has_value = false;
    for (std::size_t index = 0; index < responses_.size(); ++index) {
      if (!responses_[index]) continue;
      const ReplicaTarget& replica = operation_.replicas[index];
      if (responses_[index]->siblings.empty() && !notfound_ok_) {
        ++not_found_count;
        not_found_primaries += replica.is_primary() ? 1 : 0;
        continue;
      }
      if (!responses_[index]->siblings.empty() && !responses_[index]->is_tombstone())
        has_value = true;
      ++counts.response_count;
      counts.primary_count += replica.is_primary() ? 1 : 0;
      counts.primary_quorum_count += is_counted_as_primary(operation_, replica) ? 1 : 0;
    }
    const std::string quorum_error = format_unmet_quorum(operation_.quorum, counts, false);
    const int fail_threshold = operation_.config.n - operation_.quorum.get_required_count() + 1;
    if (!quorum_error.empty() && !is_last && not_found_count < fail_threshold) return;

    ClientReply reply = make_reply(merged_, operation_.config);
    if (quorum_error.empty()) {
      reply.fallback_count = counts.count_fallbacks(operation_.quorum);
    } else if (not_found_count >= fail_threshold && !has_value) {
      reply.fallback_count = std::max(0, fail_threshold - not_found_primaries);
    } else {
      reply = {ErrorKind::quorum_unmet, quorum_error};
    }
    std::exchange(on_reply_, {})(reply);
  }

  // A tombstone is reaped once every primary has returned it.
  void repair_replicas() {
    if (merged_.siblings.empty()) return;
    const auto is_up_to_date = [&](const std::optional<VersionedObject>& response) {
      return response == merged_;
    };
    const bool should_reap =
        operation_.config.delete_mode && merged_.is_tombstone() &&
        std::ranges::count_if(operation_.replicas, &ReplicaTarget::is_primary) ==
            operation_.config.n &&
        std::ranges::all_of(responses_, is_up_to_date);
    for (std::size_t index = 0; index < responses_.size(); ++index) {
      const ReplicaTarget& replica = operation_.replicas[index];
      if (!replica.is_primary() || !responses_[index] ||
          (is_up_to_date(responses_[index]) && !should_reap))
        continue;
      const ReplicaCommand::CommandKind kind =
          should_reap ? ReplicaCommand::CommandKind::reap : ReplicaCommand::CommandKind::store;
      operation_.transport.send_request(
          replica.node, Verb::read_repair,
          encode_to_bytes(
              ReplicaCommand{kind, operation_.name, replica.primary, encode_to_bytes(merged_)}),
          [](auto) { return true; });
    }
  }

  QuorumOperation operation_;
  bool notfound_ok_;
  ReplyHandler on_reply_;
  std::vector<std::optional<VersionedObject>> responses_;
  std::size_t pending_count_;
  VersionedObject merged_;
};

class QuorumWrite {
 public:
  QuorumWrite(QuorumOperation operation, ReplyHandler on_reply)
      : operation_(std::move(operation)),
        on_reply_(std::move(on_reply)),
        has_responded_(operation_.replicas.size()),
        pending_count_(has_responded_.size()) {}

  const QuorumOperation& get_operation() const { return operation_; }

  // Returns whether this is the final response of the replica at `index`.
  bool on_response(std::size_t index, std::optional<std::string_view> ack) {
    const ReplicaTarget& replica = operation_.replicas[index];
    if (ack && !has_responded_[index]) {
      has_responded_[index] = true;
      ++counts_.response_count;
      counts_.primary_count += replica.is_primary() ? 1 : 0;
    }
    if (ack == verdict::durable) {
      ++counts_.durable_count;
      counts_.primary_quorum_count += is_counted_as_primary(operation_, replica) ? 1 : 0;
    }
    const bool is_final = ack != verdict::received;
    if (is_final) --pending_count_;
    if (on_reply_) process_responses();
    return is_final;
  }

 private:
  void process_responses() {
    Quorum quorum = operation_.quorum;
    if (operation_.bug == Bug::quorum_off_by_one) {
      quorum = {std::max(1, quorum.response_count - 1), quorum.primary_count - 1,
                quorum.durable_count - 1};
    }
    const std::string quorum_error = format_unmet_quorum(quorum, counts_, true);
    if (quorum_error.empty()) {
      std::exchange(on_reply_, {})({.fallback_count = counts_.count_fallbacks(quorum)});
      return;
    }
    if (pending_count_ == 0) on_reply_({ErrorKind::quorum_unmet, quorum_error});
  }

  QuorumOperation operation_;
  ReplyHandler on_reply_;
  std::vector<bool> has_responded_;
  std::size_t pending_count_;
  QuorumCounts counts_;
};

}  // namespace

std::optional<ClientReply> QuorumOperation::find_rejection(bool is_write) const {
  if (quorum.response_count < 1 || quorum.get_required_count() > config.n) {
    return ClientReply{ErrorKind::invalid, fmt::format("a quorum must be from 1 to {}", config.n)};
  }
  const auto replica_count = static_cast<int>(replicas.size());
  const auto primary_count =
      static_cast<int>(std::ranges::count_if(replicas, [&](const ReplicaTarget& replica) {
        return is_counted_as_primary(*this, replica);
      }));
  std::string quorum_error = format_unmet_quorum(
      quorum, {replica_count, primary_count, replica_count, primary_count}, is_write);
  if (quorum_error.empty()) return std::nullopt;
  return ClientReply{ErrorKind::unavailable, std::move(quorum_error)};
}

void start_quorum_read(QuorumOperation operation, bool notfound_ok, ReplyHandler on_reply) {
  const auto state =
      std::make_shared<QuorumRead>(std::move(operation), notfound_ok, std::move(on_reply));
  const QuorumOperation& stored_operation = state->get_operation();
  for (std::size_t index = 0; index < stored_operation.replicas.size(); ++index) {
    const ReplicaTarget& replica = stored_operation.replicas[index];
    stored_operation.transport.send_request(
        replica.node, Verb::read,
        encode_to_bytes(ReplicaCommand{.name = stored_operation.name, .primary = replica.primary}),
        [state, index](auto bytes) {
          state->on_response(index, bytes);
          return true;
        });
  }
}

void start_quorum_write(QuorumOperation operation, const VersionedObject& object,
                        std::size_t stored_count, ReplyHandler on_reply) {
  const auto state = std::make_shared<QuorumWrite>(std::move(operation), std::move(on_reply));
  const QuorumOperation& stored_operation = state->get_operation();
  const std::string body = encode_to_bytes(object);
  const ReplicaCommand::CommandKind kind =
      stored_operation.quorum.durable_count < stored_operation.quorum.response_count
          ? ReplicaCommand::CommandKind::store_with_early_ack
          : ReplicaCommand::CommandKind::store;
  for (std::size_t index = stored_count; index < stored_operation.replicas.size(); ++index) {
    const ReplicaTarget& replica = stored_operation.replicas[index];
    stored_operation.transport.send_request(
        replica.node, Verb::write,
        encode_to_bytes(ReplicaCommand{kind, stored_operation.name, replica.primary, body}),
        [state, index](auto ack) { return state->on_response(index, ack); });
  }
  for (std::size_t index = 0; index < stored_count; ++index)
    state->on_response(index, verdict::durable);
}

ClientReply make_reply(VersionedObject object, const StoreConfig& config) {
  if (!config.allow_mult) object = keep_latest_sibling(std::move(object));
  if (object.siblings.empty()) return {};
  return {.context = encode_to_bytes(object.clock), .siblings = std::move(object.siblings)};
}

}  // namespace faultline::kv
