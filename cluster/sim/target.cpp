#include "cluster/sim/target.h"

#include <algorithm>
#include <deque>
#include <utility>

#include <fmt/core.h>

#include "cluster/default_settings.h"
#include "cluster/sim/idle.h"
#include "cluster/sim/machine.h"
#include "runtime/async.h"
#include "runtime/wait.h"

namespace faultline {
namespace sim {
namespace {

constexpr Duration start_timeout = 5min;

NodeIds get_node_ids(const std::vector<internode::Address>& addresses) {
  NodeIds nodes(addresses.size());
  std::ranges::transform(addresses, nodes.begin(), get_node_id);
  std::ranges::sort(nodes);
  return nodes;
}

NodeView make_node_view(const server::NodeStatus& status) {
  return {.is_serving = status.is_serving,
          .live_nodes = get_node_ids(status.live),
          .ring_nodes = get_node_ids(status.ring),
          .moving_nodes = get_node_ids(status.moving),
          .schema_version = status.schema_version,
          .has_pending_hints = status.has_pending_hints,
          .has_pending_batches = status.has_pending_batches};
}

class SimTarget final : public Target,
                        ProcessControl,
                        NetworkControl,
                        ClockControl,
                        DiskControl,
                        AdminControl,
                        MembershipControl {
 public:
  explicit SimTarget(ClusterConfig config)
      : config_(std::move(config)),
        world_(config_.seed),
        network_(config_.layout, config_.wan_rtt, world_.fork_random()),
        loop_(world_) {
    config_.settings = add_defaults(get_node_settings(config_), DefaultsProfile::stock);
    while (machines_.size() < config_.layout.size()) add_machine();
  }
  ~SimTarget() override { loop_.kill_process(); }

  EventLoop& get_loop() override { return loop_; }
  const Layout& get_layout() const override { return config_.layout; }
  bool is_running(NodeId node) override { return machines_.at(node).is_running(); }

  void start_cluster(const std::filesystem::path& log_directory) override {
    log_directory_ = log_directory;
    for (NodeId node = 0; node < config_.layout.size(); ++node) open_log(node);
    for (NodeId node = 0; node < config_.layout.size(); ++node) start_machine(node);
    for (NodeId node = 0; node < config_.layout.size(); ++node) {
      const Status status = wait_for_callback(loop_, [&](const StatusCallback& done) {
        wait_until_serving(node, config_.layout.size(), done);
      });
      if (!status.is_ok()) throw HarnessError(status.get_message());
    }
  }

  TargetControls get_controls() override { return {this, this, this, this, this, this}; }

  Endpoint get_endpoint(NodeId node) const override { return get_cql_endpoint(node); }

  void get_node_view(NodeId node, std::function<void(std::optional<NodeView>)> done) override {
    loop_.schedule_task(100us, [this, node, done = std::move(done)] {
      const auto status = machines_.at(node).get_status();
      done(status ? std::optional(make_node_view(*status)) : std::nullopt);
    });
  }

  void set_link_rules(std::vector<LinkRule> rules, StatusCallback done) override {
    network_.get_link_model().set_rules(std::move(rules));
    post_completion(loop_, std::move(done));
  }

  void set_clock_offset(NodeId node, Duration offset, StatusCallback done) override {
    machines_.at(node).set_clock_offset(offset);
    post_completion(loop_, std::move(done));
  }

  void set_disk_fault(NodeId node, DiskFault fault, StatusCallback done) override {
    machines_.at(node).get_disk().set_fault(fault);
    post_completion(loop_, std::move(done));
  }

  void control_process(NodeId node, ProcessAction action, StatusCallback done) override {
    SimulatedMachine& machine = machines_.at(node);
    switch (action) {
      case ProcessAction::kill:
        machine.stop_node("killed");
        break;
      case ProcessAction::pause:
        if (!machine.is_running()) return post_failure(node, "is not running", std::move(done));
        machine.set_paused(true);
        break;
      case ProcessAction::resume:
        machine.set_paused(false);
        break;
      case ProcessAction::power_loss:
        machine.stop_node("power loss");
        machine.get_disk().simulate_power_loss();
        break;
      case ProcessAction::wipe:
      case ProcessAction::replace:
        if (machine.is_running()) return post_failure(node, "is still running", std::move(done));
        machine.get_disk().remove_all_files();
        machine.get_config().bootstrap = machine.get_config().replace =
            action == ProcessAction::replace;
        if (action == ProcessAction::wipe) break;
        [[fallthrough]];
      case ProcessAction::start:
        if (machine.is_running()) break;
        start_machine(node);
        return wait_until_serving(node, 1, done);
    }
    post_completion(loop_, std::move(done));
  }

  void run_admin_command(NodeId node, const AdminCommand& command, StatusCallback done) override {
    machines_.at(node).run_admin_request(
        {command.operation, command.keyspace, get_address(command.peer), command.source_dc},
        [this, node, command, done = std::move(done)](const Status& status) {
          if (status.is_ok() && command.operation == AdminOperation::decommission) {
            machines_[node].stop_node("decommissioned");
            config_.layout[node].tokens.clear();
          }
          if (status.is_ok() && command.operation == AdminOperation::remove_node) {
            config_.layout.at(command.peer).tokens.clear();
          }
          done(status);
        });
  }

  void add_node(const NodeInfo& node_info, bool should_bootstrap, StatusCallback done) override {
    const auto node = static_cast<NodeId>(machines_.size());
    config_.layout.push_back(node_info);
    network_.get_link_model().set_layout(config_.layout);
    add_machine().get_config().bootstrap = should_bootstrap;
    open_log(node);
    control_process(node, ProcessAction::start, std::move(done));
  }

  void reconfigure_node(NodeId node, const NodeInfo& node_info, const Settings& changes) override {
    server::NodeConfig& config = machines_.at(node).get_config();
    config_.layout[node].dc = config.node_info.dc = node_info.dc;
    config_.layout[node].rack = config.node_info.rack = node_info.rack;
    network_.get_link_model().set_layout(config_.layout);
    for (const auto& [key, value] : changes) config.settings[key] = value;
    server::validate_settings(config.settings, config.bug);
  }

  void wait_idle(Duration duration, StatusCallback done) override {
    skip_idle_time(world_, loop_, network_, duration, std::move(done));
  }

  void set_message_observer(const MessageObserver& observer) override {
    network_.set_observer(observer);
  }

  std::map<std::string, std::uint64_t> get_coverage_counts() override {
    std::map<std::string, std::uint64_t> counts;
    for (const SimulatedMachine& machine : machines_) machine.add_coverage_counts(counts);
    return counts;
  }

 private:
  SimulatedMachine& add_machine() {
    const auto node = static_cast<NodeId>(machines_.size());
    server::NodeConfig config{.address = get_address(node),
                              .cql = get_cql_endpoint(node),
                              .node_info = config_.layout[node],
                              .settings = config_.settings,
                              .bug = config_.bug};
    return machines_.emplace_back(node, std::move(config), world_, network_, loop_);
  }

  void open_log(NodeId node) {
    if (!log_directory_.empty())
      machines_[node].open_log(log_directory_ / (format_node_name(node) + ".log"));
  }

  // Every ring member is a seed, except a node that must stream, because seeds never bootstrap.
  void start_machine(NodeId node) {
    server::NodeConfig& config = machines_[node].get_config();
    config.seeds.clear();
    for (NodeId seed = 0; seed < config_.layout.size(); ++seed) {
      if (config_.layout[seed].tokens.empty() || (seed == node && config.bootstrap)) continue;
      config.seeds.push_back(get_address(seed));
    }
    machines_[node].start_node();
  }

  // Polls until `node` serves clients, and sees `peer_count` nodes both alive and in the ring.
  void wait_until_serving(NodeId node, std::size_t peer_count, const StatusCallback& done) {
    const SimulatedMachine& machine = machines_[node];
    const auto is_ready = [&machine, peer_count] {
      const auto status = machine.get_status();
      return status && status->is_serving &&
             std::min(status->live.size(), status->ring.size()) >= peer_count;
    };
    const auto is_finished = [&machine, is_ready] { return !machine.is_running() || is_ready(); };
    make_wait_job(loop_, is_finished, start_timeout)([=, this, &machine](const Status&) {
      if (!machine.is_running()) {
        post_failure(node, "did not start: " + machine.get_stop_reason(), done);
      } else if (!is_ready()) {
        post_failure(node, "was not ready after " + format_duration(start_timeout), done);
      } else {
        post_completion(loop_, done);
      }
    });
  }

  void post_failure(NodeId node, std::string_view reason, StatusCallback done) {
    post_completion(loop_, std::move(done),
                    Status::make_failure(fmt::format("{} {}", format_node_name(node), reason)));
  }

  ClusterConfig config_;
  std::filesystem::path log_directory_;
  Simulation world_;
  SimulatedNetwork network_;
  Process loop_;
  std::deque<SimulatedMachine> machines_;
};

}  // namespace
}  // namespace sim

TargetProfile get_sim_profile(const ClusterConfig& config) {
  server::validate_settings(get_node_settings(config), config.bug);
  return {.capabilities = {Capability::partition, Capability::message_rules, Capability::kill,
                           Capability::pause, Capability::clock, Capability::admin,
                           Capability::membership, Capability::power_loss, Capability::disk_faults,
                           Capability::virtual_time},
          .version = "5.0.9",
          .product = "bundled",
          .is_bundled = true};
}

std::unique_ptr<Target> make_sim_target(const ClusterConfig& config) {
  // Each node keeps state for every other, so memory grows with the square of their number.
  constexpr std::size_t max_node_count = 250;
  if (config.layout.size() > max_node_count) {
    throw InputError(fmt::format("the topology has {} nodes, and the limit of --target sim is {}",
                                 config.layout.size(), max_node_count));
  }
  return std::make_unique<sim::SimTarget>(config);
}

}  // namespace faultline
