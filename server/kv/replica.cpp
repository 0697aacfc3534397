#include "server/kv/replica.h"

#include "server/kv/coordinator.h"

namespace faultline::kv {
namespace {

using internode::Verb;
using server::RequestHeader;

// Returns the response that rejects a client-assigned dot, or an empty string if the dot is
// accepted.
std::string_view validate_new_version(const NodeContext& node_context,
                                      const ReplicaCommand& command,
                                      const VersionedObject& object) {
  const Dot dot = object.siblings.at(0).dot;
  if (dot.actor != node_context.peers.get_actor_id(node_context.peers.get_local_address()))
    return verdict::wrong_actor;
  if (node_context.buckets.get_config(command.name.bucket).versioning == VersioningScheme::lww ||
      node_context.bug == Bug::accepts_obsolete) {
    return {};
  }
  return node_context.replica_store.try_grant_dot(command.name, dot.count) ? "" : verdict::obsolete;
}

void handle_store_command(NodeContext& node_context, const RequestHeader& request,
                          const ReplicaCommand& command) {
  const VersionedObject object = decode_object(command.body);
  if (node_context.is_rejecting_writes || object.siblings.empty()) {
    node_context.messaging.send_failure(request);
    return;
  }
  if (command.kind == ReplicaCommand::CommandKind::store_if_new) {
    const std::string_view rejection = validate_new_version(node_context, command, object);
    if (!rejection.empty()) {
      node_context.messaging.send_response(request, std::string(rejection));
      return;
    }
  }
  if (request.verb == Verb::read_repair)
    node_context.context.coverage.record_hit(server::CoveragePoint::read_repair);
  node_context.replica_store.merge_object(
      command.primary, command.name, object, [&node_context, request](const Status& status) {
        if (!status.is_ok()) {
          node_context.messaging.send_failure(request);
          return;
        }
        node_context.messaging.send_response(request, std::string(verdict::durable));
      });
  if (command.kind == ReplicaCommand::CommandKind::store_with_early_ack) {
    node_context.messaging.send_response(request, std::string(verdict::received));
  }
}

// As in Riak, a crash loses the timer, and the next read schedules another.
void schedule_reap(NodeContext& node_context, const ReplicaCommand& command) {
  const std::optional<Duration> delay =
      node_context.buckets.get_config(command.name.bucket).delete_mode;
  if (!delay) return;
  node_context.context.host.schedule_task(
      *delay, [&node_context, stored_object = StoredObject{command.primary, command.name,
                                                           std::string(command.body)}] {
        node_context.context.coverage.record_hit(server::CoveragePoint::purge);
        node_context.replica_store.erase_if_unchanged(stored_object);
      });
}

void execute_command(NodeContext& node_context, const RequestHeader& request,
                     const ReplicaCommand& command) {
  if (command.kind == ReplicaCommand::CommandKind::coordinate) {
    coordinate_put(node_context, decode_request(command.body), true,
                   [&node_context, request](const ClientReply& reply) {
                     node_context.messaging.send_response(request, encode_to_bytes(reply));
                   });
  } else if (command.kind == ReplicaCommand::CommandKind::reap) {
    schedule_reap(node_context, command);
    node_context.messaging.send_response(request);
  } else {
    handle_store_command(node_context, request, command);
  }
}

}  // namespace

void register_replica_handlers(NodeContext& node_context) {
  node_context.messaging.register_handler(
      Verb::read, [&node_context](const RequestHeader& request, std::string_view payload) {
        const ReplicaCommand command = decode_replica_command(payload);
        node_context.messaging.send_response(
            request, std::string(node_context.replica_store.find(command.primary, command.name)));
      });
  for (const Verb verb : {Verb::write, Verb::read_repair}) {
    node_context.messaging.register_handler(
        verb, [&node_context](const RequestHeader& request, std::string_view payload) {
          execute_command(node_context, request, decode_replica_command(payload));
        });
  }
}

}  // namespace faultline::kv
