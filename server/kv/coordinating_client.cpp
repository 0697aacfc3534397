#include <algorithm>

#include "runtime/lifetime_guard.h"
#include "server/kv/clients.h"
#include "server/kv/quorum_operation.h"

namespace faultline::kv {
namespace {

using internode::Verb;

constexpr Duration ring_cache_ttl = 1s;

class CoordinatingClient final : public StoreClient, ReplicaTransport {
 public:
  CoordinatingClient(Host& host, std::unique_ptr<StoreClient> node, const StoreConfig& config,
                     Bug bug)
      : host_(host), node_(std::move(node)), config_(config), bug_(bug), routes_({}, config) {}

  void send_request(const ClientRequest& request, ReplyHandler on_reply) override {
    if (request.type != RequestType::get && request.type != RequestType::put) {
      node_->send_request(request, on_reply);
      return;
    }
    if (host_.get_time() < routes_expiry_) {
      host_.schedule_task(
          0s, lifetime_.wrap_handler([=, this] { coordinate_request(request, on_reply); }));
      return;
    }
    node_->send_request({.type = RequestType::peers},
                        [=, this, request_time = host_.get_time()](const ClientReply& reply) {
                          if (reply.failure != ErrorKind::none) {
                            on_reply({ErrorKind::not_sent, reply.payload});
                            return;
                          }
                          routes_ = RoutingTable(decode_peers(reply.payload), config_);
                          routes_expiry_ = request_time + ring_cache_ttl;
                          coordinate_request(request, on_reply);
                        });
  }

 private:
  void send_request(Address node, Verb verb, std::string payload,
                    ResponseHandler on_response) override {
    node_->send_request(
        {.type = RequestType::relay, .peer = node, .verb = verb, .payload = std::move(payload)},
        [this, on_response = std::move(on_response)](const ClientReply& reply) {
          if (reply.failure == ErrorKind::none) return on_response(reply.payload);
          routes_expiry_ = 0s;
          return on_response(std::nullopt);
        });
  }

  void coordinate_request(const ClientRequest& request, const ReplyHandler& on_reply) {
    QuorumOperation operation{
        *this,
        config_,
        bug_,
        request.name,
        request.quorum,
        routes_.get_preference_list(request.name.position, config_.n, &Peer::is_up)};
    const bool is_write = request.type == RequestType::put;
    if (const auto rejection = operation.find_rejection(is_write)) {
      on_reply(*rejection);
      return;
    }
    if (is_write) {
      send_put(operation, request, on_reply);
      return;
    }
    start_quorum_read(std::move(operation), request.notfound_ok, on_reply);
  }

  // The first live replica is the master. The others receive the version after it has accepted it.
  void send_put(const QuorumOperation& operation, const ClientRequest& request,
                const ReplyHandler& on_reply) {
    const Address master = operation.replicas.front().node;
    const VersionVector context = decode_version_vector(request.context);
    ObjectVersion version = request.version;
    version.dot.actor = std::ranges::find(routes_.get_peers(), master, &Peer::address)->actor;
    version.dot.count = context.get_count(version.dot.actor) + 1;
    const VersionedObject object = make_successor(context, version);
    send_request(
        master, Verb::write,
        encode_to_bytes(ReplicaCommand{ReplicaCommand::CommandKind::store_if_new, request.name,
                                       master, encode_to_bytes(object)}),
        [=, this](std::optional<std::string_view> ack) {
          if (ack == verdict::durable) {
            start_quorum_write(operation, object, 1, on_reply);
          } else if (ack == verdict::obsolete) {
            on_reply({ErrorKind::obsolete, "the master has a newer version"});
          } else if (ack == verdict::wrong_actor) {
            routes_expiry_ = 0s;
            on_reply({ErrorKind::unavailable, "the client's view of the ring is out of date"});
          } else {
            on_reply({ErrorKind::timeout, "the master replica did not respond"});
          }
          return true;
        });
  }

  Host& host_;
  std::unique_ptr<StoreClient> node_;
  StoreConfig config_;
  Bug bug_;
  RoutingTable routes_;
  Time routes_expiry_ = 0s;
  LifetimeGuard lifetime_;
};

}  // namespace

std::unique_ptr<StoreClient> make_coordinating_client(Host& host, std::unique_ptr<StoreClient> node,
                                                      const StoreConfig& config, Bug bug) {
  return std::make_unique<CoordinatingClient>(host, std::move(node), config, bug);
}

}  // namespace faultline::kv
