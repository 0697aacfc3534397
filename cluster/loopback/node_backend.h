#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/node.h"
#include "platform/child_process.h"
#include "server/admin.h"

namespace faultline {

// How a node with an empty data directory joins the ring.
enum class JoinMode : std::uint8_t { immediate, bootstrap, replace };

// The parameters for starting one node.
struct NodeSetup {
  NodeId id = 0;
  NodeInfo node_info;
  Settings settings;
  std::string listen_address;
  internode::Address broadcast_address = 0;
  std::vector<internode::Address> seeds;
  std::filesystem::path directory;  // for this node's configuration and data
  JoinMode join_mode = JoinMode::immediate;

  std::filesystem::path get_data_directory() const { return directory / "data"; }
};

// The server-specific part of a loopback target. All methods are called on the target's event loop.
class NodeBackend {
 public:
  using StatusHandler = std::function<void(const std::optional<server::NodeStatus>&)>;

  virtual ~NodeBackend() = default;

  // Called before and after the initial start of all nodes. Both may block, and throw HarnessError.
  virtual void on_cluster_starting() {}
  virtual void on_cluster_started() {}
  // The interval for polling whether a starting node is ready.
  virtual Duration get_poll_interval() const = 0;

  // Writes the node's configuration files, and returns how to launch it. Throws HarnessError.
  virtual LaunchOptions prepare_launch(const NodeSetup& node) = 0;
  // Removes the resources that the process `pid` created at startup outside its directory. Called
  // after it has exited or opened its client port.
  virtual void remove_startup_resources(int /*process_id*/) {}
  // Extracts the exit reason from the node's `output`. Throws InputError if the user's settings
  // caused the exit.
  virtual std::string parse_exit_reason(const NodeSetup& node, const std::string& output) const = 0;

  // Passes nullopt to `handler` if the node does not respond.
  virtual void get_status(const NodeSetup& node, StatusHandler handler) = 0;
  virtual void run_admin_request(const NodeSetup& node, const server::AdminRequest& request,
                                 StatusCallback done) = 0;
  // Also works on a dead or paused node. Returns the maximum delay until a running node applies
  // `offset`. Throws HarnessError.
  virtual Duration set_clock_offset(const NodeSetup& node, Duration offset) = 0;
  // `responsive_nodes` are the nodes that can be queried now.
  virtual std::map<std::string, std::uint64_t> get_coverage_counts(
      const std::vector<NodeSetup>& responsive_nodes) = 0;
};

}  // namespace faultline
