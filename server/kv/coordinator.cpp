#include "server/kv/coordinator.h"

#include <algorithm>

namespace faultline::kv {
namespace {

// Long enough for the delete to reach the replicas outside its write quorum.
constexpr Duration reaping_read_delay = 200ms;

QuorumOperation make_operation(NodeContext& node_context, const ClientRequest& request) {
  const StoreConfig& config = node_context.buckets.get_config(request.name.bucket);
  return {
      node_context.peers, config,
      node_context.bug,   request.name,
      request.quorum,     node_context.peers.get_preference_list(request.name.position, config.n)};
}

void forward_put(NodeContext& node_context, const ClientRequest& request, Address node,
                 const ReplyHandler& on_reply) {
  const ReplicaCommand::CommandKind kind = ReplicaCommand::CommandKind::coordinate;
  node_context.peers.send_request_with_timeout(
      node_context.context.settings.write_request_timeout * 3 / 2, node, internode::Verb::write,
      encode_to_bytes(ReplicaCommand{kind, request.name, node, encode_to_bytes(request)}),
      [on_reply](std::optional<std::string_view> bytes) {
        on_reply(bytes ? decode_reply(*bytes)
                       : ClientReply{ErrorKind::timeout, "request timed out"});
        return true;
      });
}

void schedule_reaping_read(NodeContext& node_context, const ObjectKey& name) {
  node_context.context.host.schedule_task(reaping_read_delay, [&node_context, name] {
    coordinate_get(node_context, {.name = name}, [](const ClientReply&) {});
  });
}

}  // namespace

void coordinate_get(NodeContext& node_context, const ClientRequest& request,
                    ReplyHandler on_reply) {
  QuorumOperation operation = make_operation(node_context, request);
  if (const auto rejection = operation.find_rejection(false)) {
    on_reply(*rejection);
    return;
  }
  start_quorum_read(std::move(operation), request.notfound_ok, std::move(on_reply));
}

void coordinate_put(NodeContext& node_context, const ClientRequest& request, bool is_forwarded,
                    const ReplyHandler& on_reply) {
  const VersionVector context = decode_version_vector(request.context);
  QuorumOperation operation = make_operation(node_context, request);
  if (const auto rejection = operation.find_rejection(true)) {
    on_reply(*rejection);
    return;
  }
  const auto local_replica = std::ranges::find(
      operation.replicas, node_context.peers.get_local_address(), &ReplicaTarget::node);
  if (local_replica == operation.replicas.end() && !is_forwarded) {
    forward_put(node_context, request, operation.replicas.front().node, on_reply);
    return;
  }
  if (local_replica == operation.replicas.end() || !node_context.has_ring_view ||
      node_context.is_rejecting_writes) {
    on_reply({ErrorKind::unavailable,
              "the coordinator is not a replica of the key, or is not accepting writes"});
    return;
  }
  const VersionedObject object = node_context.replica_store.apply_client_write(
      local_replica->primary, request.name, context, request.version);
  ClientReply body = request.returns_body ? make_reply(object, operation.config) : ClientReply();
  if (request.version.is_deleted && operation.config.delete_mode)
    schedule_reaping_read(node_context, request.name);
  start_quorum_write(std::move(operation), object, 0,
                     [on_reply, body = std::move(body)](const ClientReply& reply) mutable {
                       body.fallback_count = reply.fallback_count;
                       on_reply(reply.failure == ErrorKind::none ? body : reply);
                     });
}

}  // namespace faultline::kv
