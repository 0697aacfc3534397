#pragma once

#include "cluster/target.h"
#include "platform/http_client.h"
#include "server/kv/protocol.h"

namespace faultline::kv {

// One client per node of a key-value cluster, created on first use.
class KvClientPool {
 public:
  KvClientPool(Target& target, const ClusterConfig& config);

  // Returns a client that uses the same protocol as the flavor's applications.
  StoreClient& get_client(NodeId node);

  // Returns a client for the binary client port of a bundled node of any flavor.
  StoreClient& get_socket_client(NodeId node);

 private:
  std::unique_ptr<StoreClient> make_client(NodeId node);

  Target& target_;
  const ClusterConfig& config_;
  StoreConfig rules_;
  std::optional<HttpClient> http_;
  std::map<NodeId, std::unique_ptr<StoreClient>> clients_;
  std::map<NodeId, std::unique_ptr<StoreClient>> socket_clients_;
};

}  // namespace faultline::kv
