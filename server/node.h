#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/node.h"
#include "internode/message.h"
#include "runtime/disk.h"
#include "runtime/host.h"
#include "server/admin.h"

namespace faultline::server {

struct NodeConfig {
  std::string cluster_name = "faultline";
  internode::Address address = 0;
  Endpoint cql;  // the client endpoint
  NodeInfo node_info;
  std::vector<internode::Address> seeds;
  Settings settings;       // of cassandra.yaml
  std::string bug;         // a planted bug's name, or empty
  bool bootstrap = false;  // on a first start, stream its ranges before serving
  bool replace = false;    // on a first start, replace the dead node at this address
};

// Throws InputError for a setting that the server does not model, a bad value or an unknown bug.
void validate_settings(const Settings& settings, const std::string& bug);

// The flavor-specific implementation of a node.
class NodeService {
 public:
  virtual ~NodeService() = default;
  // May call `done` synchronously.
  virtual void execute_admin_request(const AdminRequest& request, const StatusCallback& done) = 0;
  virtual NodeStatus get_status() = 0;
  virtual std::map<std::string, std::uint64_t> get_coverage_counts() const = 0;
};

// The bundled server. The constructor starts it from the contents of `disk`; destroying it together
// with its host simulates a crash. Throws HarnessError if it cannot start.
class Node {
 public:
  Node(NodeConfig config, Host& host, Disk& disk, internode::Transport& transport);
  ~Node();

  // `done` is called when the operation has ended.
  void execute_admin_request(const AdminRequest& request, StatusCallback done);
  NodeStatus get_status() const;
  // Returns the hit count of each coverage point since the start: `read-repair`, `purge`, ...
  std::map<std::string, std::uint64_t> get_coverage_counts() const;

 private:
  Host& host_;
  std::unique_ptr<NodeService> service_;
};

}  // namespace faultline::server
