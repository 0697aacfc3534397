#include "server/kv/client_port.h"

#include "base/contains.h"
#include "runtime/lifetime_guard.h"
#include "server/kv/coordinator.h"

namespace faultline::kv {
namespace {

using internode::Verb;

class ClientPort final : public Listener {
 public:
  ClientPort(NodeContext& node_context, const Endpoint& endpoint, Task on_buckets_changed)
      : node_context_(node_context),
        on_buckets_changed_(std::move(on_buckets_changed)),
        listener_(node_context.context.host.open_listener(
            endpoint, [this](auto stream) { accept_connection(std::move(stream)); })) {}

 private:
  struct ClientConnection {
    std::unique_ptr<Stream> stream;
    std::string unread;
  };

  void accept_connection(std::unique_ptr<Stream> stream) {
    const std::uint64_t connection_id = next_connection_++;
    (connections_[connection_id].stream = std::move(stream))
        ->start_reading(
            {.on_receive = [this, connection_id](
                               std::string_view bytes) { receive_bytes(connection_id, bytes); },
             .on_close =
                 [this, connection_id](const CloseReason&) { connections_.erase(connection_id); }});
  }

  void receive_bytes(std::uint64_t connection_id, std::string_view bytes) {
    const auto handle_frame = [&](std::uint64_t id, std::string_view body) {
      const ReplyHandler on_reply =
          lifetime_.wrap_handler([this, connection_id, id](const ClientReply& reply) {
            const auto connection = connections_.find(connection_id);
            if (connection != connections_.end())
              connection->second.stream->send_bytes(encode_frame(id, encode_to_bytes(reply)));
          });
      try {
        handle_request(decode_request(body), on_reply);
      } catch (const InputError& error) {
        on_reply({ErrorKind::invalid, error.what()});
      } catch (const MalformedBytesError& error) {
        on_reply({ErrorKind::invalid, error.what()});
      }
    };
    try {
      consume_frames(connections_.at(connection_id).unread.append(bytes), handle_frame);
    } catch (const MalformedBytesError&) {
      connections_.erase(connection_id);
    }
  }

  void handle_request(ClientRequest request, const ReplyHandler& on_reply) {
    const ObjectKey& name = request.name;
    switch (request.type) {
      case RequestType::get:
        return coordinate_get(node_context_, request, on_reply);
      case RequestType::put:
        request.version.timestamp = node_context_.context.host.get_wall_clock();
        return coordinate_put(node_context_, request, false, on_reply);
      case RequestType::get_local_replica:
        return on_reply(make_reply(decode_object(node_context_.replica_store.find(
                                       node_context_.peers.get_local_address(), name)),
                                   node_context_.buckets.get_config(name.bucket)));
      case RequestType::get_settings:
        return on_reply(
            {.payload = encode_to_bytes(node_context_.buckets.get_settings(name.bucket))});
      case RequestType::change_settings:
        node_context_.buckets.change_settings(name.bucket, decode_settings(request.payload),
                                              node_context_.context.host.get_wall_clock());
        on_buckets_changed_();
        return node_context_.store.sync_commit_log([on_reply](const Status& status) {
          on_reply(
              {status.is_ok() ? ErrorKind::none : ErrorKind::quorum_unmet, status.get_message()});
        });
      case RequestType::peers:
        return on_reply({.payload = encode_to_bytes(node_context_.peers.make_snapshot())});
      case RequestType::relay:
        return relay_message(request, on_reply);
    }
  }

  // Only forwards the message, so that the client is on this node's side of a partition.
  void relay_message(const ClientRequest& request, const ReplyHandler& on_reply) {
    if (request.verb != Verb::read && request.verb != Verb::write &&
        request.verb != Verb::read_repair) {
      throw InputError("only reads, writes and read repairs are relayed");
    }
    if (!contains(node_context_.peers.get_routes().get_peers(), request.peer, &Peer::address)) {
      on_reply({ErrorKind::unavailable, "the relay target is not in the ring"});
      return;
    }
    node_context_.peers.send_request(request.peer, request.verb, request.payload,
                                     [on_reply](auto bytes) {
                                       on_reply(bytes ? ClientReply{.payload = std::string(*bytes)}
                                                      : ClientReply{ErrorKind::timeout});
                                       return true;
                                     });
  }

  NodeContext& node_context_;
  Task on_buckets_changed_;
  std::map<std::uint64_t, ClientConnection> connections_;
  std::uint64_t next_connection_ = 0;
  LifetimeGuard lifetime_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace

std::unique_ptr<Listener> serve_clients(NodeContext& node_context, const Endpoint& endpoint,
                                        Task on_buckets_changed) {
  return std::make_unique<ClientPort>(node_context, endpoint, std::move(on_buckets_changed));
}

}  // namespace faultline::kv
