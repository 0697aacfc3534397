#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/node.h"
#include "cluster/controls.h"
#include "cluster/links.h"
#include "cql/client.h"
#include "runtime/host.h"

namespace faultline {

namespace existing {
struct LeaseRequest;
}
namespace kv {
struct Flavor;
}

// The configuration of the cluster that a test requires.
struct ClusterConfig {
  std::string target = "sim";  // the value of `--target`
  Layout layout;
  Settings settings;  // of cassandra.yaml; the others are stock
  Duration wan_rtt = 70ms;
  std::uint64_t seed = 0;
  std::string bug;
  std::shared_ptr<const existing::LeaseRequest> existing;  // for `--target FILE.toml`
  bool is_long_lived = false;             // for `cluster up`: keeps running if its disk is full
  std::filesystem::path node_executable;  // for `--target local`; if empty, this program
  const kv::Flavor* flavor = nullptr;     // the key-value store that the nodes run, if any
  std::vector<Endpoint> http_contacts;    // the nodes of an existing Riak cluster
};

// Returns the settings that a bundled node takes, in which `flavor` selects its service.
Settings get_node_settings(const ClusterConfig& config);

// What a target can do beyond serving CQL.
enum class Capability : std::uint8_t {
  partition,      // link rules that drop everything
  message_rules,  // link rules with kinds, partial loss or delay
  kill,
  pause,
  clock,
  admin,
  membership,
  power_loss,
  disk_faults,
  virtual_time,  // idle time is skipped
};

// The properties of a target that are known before it starts.
struct TargetProfile {
  std::set<Capability> capabilities;
  std::map<Capability, std::string> remedies;  // how the user can enable a missing capability
  std::string version;                         // the Cassandra version that it reports
  std::string product;  // as in `server_product` of a result; empty if discovery determines it
  bool is_bundled = false;
  // The harness does not start its nodes, and cannot change their settings or topology.
  bool is_existing_cluster = false;
};

// One node's view of the cluster. Each list includes the node itself if it qualifies.
struct NodeView {
  bool is_serving = false;
  NodeIds live_nodes;
  NodeIds ring_nodes;
  NodeIds moving_nodes;
  std::string schema_version;
  bool has_pending_hints = false;
  bool has_pending_batches = false;
};

class ReplayWaiter;

// A running cluster. Methods are called on `get_loop()`, and only start-up and shutdown block. The
// destructor terminates every process that the target started.
class Target {
 public:
  using MessageObserver = std::function<void(const ObservedMessage&)>;
  using RestartObserver = std::function<void(NodeId)>;

  virtual ~Target() = default;

  // The event loop of the clients and the faults. Its clock is the test's clock.
  virtual EventLoop& get_loop() = 0;

  // Starts all nodes, and runs the loop until each serves clients and sees the others. Nodes log to
  // n1.log, ... in `log_directory`, unless that is empty. Throws HarnessError,
  // ClusterNotReadyError, and InputError for a setting that the nodes reject.
  virtual void start_cluster(const std::filesystem::path& log_directory) = 0;
  // Restores and unlocks an existing cluster. Only the destructor, which otherwise does this and
  // prints a failure, and the loop's clock may be used afterwards.
  virtual Status shut_down_cluster() { return {}; }

  // Nodes that have left the ring stay in the layout, without tokens.
  virtual const Layout& get_layout() const = 0;
  // The address at which clients reach `node`.
  virtual Endpoint get_endpoint(NodeId node) const = 0;
  // Also false for a node that has crashed. A paused node is running.
  virtual bool is_running(NodeId node) = 0;
  // Passes nullopt to `done` if `node` does not respond.
  virtual void get_node_view(NodeId node, std::function<void(std::optional<NodeView>)> done) = 0;
  virtual TargetControls get_controls() { return {}; }

  // The remaining methods have defaults that suit most targets.

  virtual std::unique_ptr<cql::Client> make_client(NodeId node, cql::ClientOptions options);
  // The address by which its peers know `node`, if that differs from its endpoint.
  virtual std::string get_internode_address(NodeId /*node*/) const { return ""; }
  // Whether a fault that requires `capability` may be injected into `nodes` now. The controls
  // reject a fault for which this is false.
  virtual bool is_fault_permitted(Capability /*capability*/, const NodeIds& /*nodes*/) {
    return true;
  }
  // Waits for `duration` while no client is active. The simulator skips most of a long duration.
  virtual void wait_idle(Duration duration, StatusCallback done);
  // Null if `get_node_view` shows pending hints and batches.
  virtual ReplayWaiter* get_replay_waiter() { return nullptr; }
  // Call before start-up. `observer` may run on another thread, but never concurrently with itself.
  virtual void set_message_observer(const MessageObserver& /*observer*/) {}
  // `observer` is called when a supervisor, such as systemd, has restarted a killed node.
  virtual void set_restart_observer(const RestartObserver& /*observer*/) {}
  // How often the nodes have reached each coverage point, if they report that.
  virtual std::map<std::string, std::uint64_t> get_coverage_counts() { return {}; }
};

// Validates `config` and starts nothing. Throws InputError for an unknown target, or for a setting
// or bug that the target does not have.
TargetProfile get_target_profile(const ClusterConfig& config);

std::unique_ptr<Target> make_target(const ClusterConfig& config);

}  // namespace faultline
