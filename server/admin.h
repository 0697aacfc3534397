#pragma once

#include <string>
#include <vector>

#include "base/admin_operation.h"
#include "internode/message.h"

namespace faultline::server {

struct AdminRequest {
  AdminOperation operation = AdminOperation::flush;
  std::string keyspace;
  internode::Address peer = 0;      // for remove_node
  std::string source_dc;            // for rebuild; empty for any
  std::vector<std::string> tables;  // empty for all; the bundled server always takes all
};

// One node's view of the cluster. Each list includes the node itself if it qualifies.
struct NodeStatus {
  bool is_serving = false;  // has joined the ring and accepts clients
  std::vector<internode::Address> live;
  std::vector<internode::Address> ring;    // the nodes that own tokens
  std::vector<internode::Address> moving;  // joining, leaving or being replaced
  std::string schema_version;
  bool has_pending_hints = false;
  bool has_pending_batches = false;
};

}  // namespace faultline::server
