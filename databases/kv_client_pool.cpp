#include "databases/kv_client_pool.h"

#include "cluster/riak/http_client.h"
#include "cluster/riak/http_format.h"
#include "runtime/endpoint.h"
#include "server/kv/clients.h"

namespace faultline::kv {

// libcurl cannot run in virtual time, so simulated Riak nodes are reached on their client port.
KvClientPool::KvClientPool(Target& target, const ClusterConfig& config)
    : target_(target), config_(config), rules_(parse_store_config(get_node_settings(config))) {
  auto* const loop = dynamic_cast<RealLoop*>(&target.get_loop());
  if (loop != nullptr && rules_.flavor->uses_http) http_.emplace(*loop);
}

StoreClient& KvClientPool::get_client(NodeId node) {
  std::unique_ptr<StoreClient>& client = clients_[node];
  if (!client) client = make_client(node);
  return *client;
}

StoreClient& KvClientPool::get_socket_client(NodeId node) {
  std::unique_ptr<StoreClient>& client = socket_clients_[node];
  if (!client) client = make_socket_client(target_.get_loop(), target_.get_endpoint(node));
  return *client;
}

std::unique_ptr<StoreClient> KvClientPool::make_client(NodeId node) {
  const Endpoint endpoint = target_.get_endpoint(node);
  if (http_) {
    const bool is_bundled = config_.http_contacts.empty();
    const Endpoint http_endpoint{endpoint.address, is_bundled ? riak::http_port : endpoint.port};
    return riak::make_http_client(*http_, "http://" + format_endpoint(http_endpoint));
  }
  std::unique_ptr<StoreClient> socket = make_socket_client(target_.get_loop(), endpoint);
  if (!rules_.flavor->client_coordinates) return socket;
  return make_coordinating_client(target_.get_loop(), std::move(socket), rules_,
                                  parse_bug(config_.bug, *rules_.flavor));
}

}  // namespace faultline::kv
