#include "cluster/loopback/target.h"

#include <algorithm>
#include <deque>

#include <fmt/core.h>

#include "base/progress.h"
#include "base/text.h"
#include "cluster/default_settings.h"
#include "cluster/loopback/node_process.h"
#include "cluster/loopback/relay.h"
#include "internode/framing.h"
#include "platform/temporary_directory.h"
#include "runtime/async.h"
#include "runtime/wait.h"

namespace faultline {
namespace {

class LoopbackTarget final : public Target,
                             ProcessControl,
                             NetworkControl,
                             ClockControl,
                             AdminControl,
                             MembershipControl {
 public:
  LoopbackTarget(ClusterConfig config, const NodeBackendFactory& make_backend)
      : config_(std::move(config)),
        loop_(make_real_loop({.seed = config_.seed, .origin = origin_})),
        backend_(make_backend(*loop_, http_)) {
    config_.settings = add_defaults(get_node_settings(config_), DefaultsProfile::stock);
  }

  EventLoop& get_loop() override { return *loop_; }
  const Layout& get_layout() const override { return config_.layout; }
  void set_message_observer(const MessageObserver& observer) override { observer_ = observer; }

  void start_cluster(const std::filesystem::path& log_directory) override {
    backend_->on_cluster_starting();
    temporary_directory_.emplace();
    check_free_space();
    log_directory_ = log_directory.empty() ? temporary_directory_->get_path() : log_directory;
    relay_.emplace(config_, addresses_, origin_, observer_);
    for (const NodeInfo& node_info : config_.layout) add_node_process(node_info);
    show_progress("starting " + format_count(nodes_.size(), "node"));
    const Status status = wait_for_callback(*loop_, [&](const StatusCallback& done) {
      const StatusCallback on_node_ready = make_countdown_callback(nodes_.size(), done);
      for (NodeProcess& node : nodes_) {
        start_node(node, [=, this, &node](const Status& started) {
          if (!started.is_ok()) return done(started);
          wait_for_complete_ring(node.setup.id, on_node_ready);
        });
      }
    });
    show_progress("");
    if (status.is_ok()) return backend_->on_cluster_started();
    for (NodeProcess& node : nodes_) node.throw_if_settings_rejected();
    throw HarnessError(status.get_message());
  }

  TargetControls get_controls() override {
    return {.process = this, .network = this, .clock = this, .admin = this, .membership = this};
  }

  Endpoint get_endpoint(NodeId node) const override {
    return {addresses_.get_listen_address(node), cql_port};
  }
  std::string get_internode_address(NodeId node) const override {
    return internode::format_address(addresses_.get_broadcast_address(node));
  }

  bool is_running(NodeId node) override { return nodes_.at(node).is_running(); }

  void get_node_view(NodeId node, std::function<void(std::optional<NodeView>)> done) override {
    if (!nodes_.at(node).check_responsive().is_ok()) {
      loop_->schedule_task(0s, [done] { done(std::nullopt); });
      return;
    }
    backend_->get_status(nodes_[node].setup, [this, done](const auto& status) {
      if (!status) return done(std::nullopt);
      done(NodeView{status->is_serving, get_node_ids(status->live), get_node_ids(status->ring),
                    get_node_ids(status->moving), status->schema_version, status->has_pending_hints,
                    status->has_pending_batches});
    });
  }

  void set_link_rules(std::vector<LinkRule> rules, StatusCallback done) override {
    relay_->set_rules(std::move(rules));
    post_completion(*loop_, std::move(done));
  }

  void set_clock_offset(NodeId node, Duration offset, StatusCallback done) override {
    try {
      const Duration lag = backend_->set_clock_offset(nodes_.at(node).setup, offset);
      loop_->schedule_task(is_running(node) ? lag : 0s, [done] { done({}); });
    } catch (const HarnessError& error) {
      post_failure(std::move(done), error.what());
    }
  }

  void control_process(NodeId id, ProcessAction action, StatusCallback done) override {
    NodeProcess& node = nodes_.at(id);
    switch (action) {
      case ProcessAction::start:
        return start_node(node, std::move(done));
      case ProcessAction::kill:
        node.kill_process();
        break;
      case ProcessAction::pause:
        return node.pause_process(std::move(done));
      case ProcessAction::resume:
        node.resume_process();
        break;
      case ProcessAction::power_loss:
        return post_failure(std::move(done), "only --target sim supports power loss");
      case ProcessAction::wipe:
      case ProcessAction::replace:
        if (node.is_running())
          return post_failure(std::move(done), format_node_name(id) + " is still running");
        node.wipe_data();
        node.setup.join_mode =
            action == ProcessAction::wipe ? JoinMode::immediate : JoinMode::replace;
        if (action == ProcessAction::wipe) break;
        return start_node(node, std::move(done));
    }
    post_completion(*loop_, std::move(done));
  }

  void run_admin_command(NodeId id, const AdminCommand& command, StatusCallback done) override {
    NodeProcess& node = nodes_.at(id);
    if (const Status responsive = node.check_responsive(); !responsive.is_ok())
      return post_completion(*loop_, done, responsive);
    const server::AdminRequest request{command.operation, command.keyspace,
                                       addresses_.get_broadcast_address(command.peer),
                                       command.source_dc};
    backend_->run_admin_request(node.setup, request, [=, this, &node](const Status& status) {
      if (status.is_ok() && command.operation == AdminOperation::decommission) {
        node.kill_process();
        config_.layout[id].tokens.clear();
      }
      if (status.is_ok() && command.operation == AdminOperation::remove_node) {
        config_.layout.at(command.peer).tokens.clear();
      }
      done(status);
    });
  }

  void add_node(const NodeInfo& node_info, bool should_bootstrap, StatusCallback done) override {
    if (nodes_.size() == LoopbackAddresses::max_node_count)
      return post_failure(std::move(done),
                          "cannot add a node: all loopback addresses of the cluster are in use");
    config_.layout.push_back(node_info);
    relay_->set_layout(config_.layout);
    NodeProcess& node = add_node_process(node_info);
    node.setup.join_mode = should_bootstrap ? JoinMode::bootstrap : JoinMode::immediate;
    start_node(node, std::move(done));
  }

  void reconfigure_node(NodeId node, const NodeInfo& node_info, const Settings& changes) override {
    NodeSetup& setup = nodes_.at(node).setup;
    config_.layout[node].dc = setup.node_info.dc = node_info.dc;
    config_.layout[node].rack = setup.node_info.rack = node_info.rack;
    for (const auto& [key, value] : changes) setup.settings[key] = value;
    relay_->set_layout(config_.layout);
  }

  std::map<std::string, std::uint64_t> get_coverage_counts() override {
    std::vector<NodeSetup> responsive_nodes;
    for (NodeProcess& node : nodes_) {
      if (node.check_responsive().is_ok()) responsive_nodes.push_back(node.setup);
    }
    return backend_->get_coverage_counts(responsive_nodes);
  }

 private:
  // Nodes on a full disk fail requests, which a test would attribute to the server. Throws
  // HarnessError, either directly or from a later periodic check on the event loop.
  void check_free_space() {
    if (is_nearly_full(temporary_directory_->get_path())) {
      throw HarnessError(
          fmt::format("the disk of {} is full; set TMPDIR to a directory on another file system",
                      temporary_directory_->get_path().parent_path().string()));
    }
    if (!config_.is_long_lived) loop_->schedule_task(100ms, [this] { check_free_space(); });
  }

  void post_failure(StatusCallback done, std::string message) {
    post_completion(*loop_, std::move(done), Status::make_failure(std::move(message)));
  }

  NodeProcess& add_node_process(const NodeInfo& node_info) {
    const auto id = static_cast<NodeId>(nodes_.size());
    NodeSetup setup{.id = id,
                    .node_info = node_info,
                    .settings = config_.settings,
                    .listen_address = addresses_.get_listen_address(id),
                    .broadcast_address = addresses_.get_broadcast_address(id),
                    .directory = temporary_directory_->get_path() / format_node_name(id)};
    make_directory(setup.directory);
    return nodes_.emplace_back(*loop_, *backend_, std::move(setup),
                               log_directory_ / (format_node_name(id) + ".log"));
  }

  void start_node(NodeProcess& node, StatusCallback done) {
    node.setup.seeds.clear();
    for (NodeId peer = 0; peer < config_.layout.size(); ++peer) {
      // A node that is its own seed joins the ring without streaming.
      const bool is_seed = peer == node.setup.id ? node.setup.join_mode == JoinMode::immediate
                                                 : !config_.layout[peer].tokens.empty();
      if (is_seed) node.setup.seeds.push_back(addresses_.get_broadcast_address(peer));
    }
    node.start_process(std::move(done));
  }

  void wait_for_complete_ring(NodeId node, StatusCallback done) {
    const auto attempt = [this, node](const StatusCallback& on_complete,
                                      const RetryCallback& retry) {
      if (!is_running(node))
        return on_complete(Status::make_failure(format_node_name(node) + " has died"));
      get_node_view(node, [=, this](const std::optional<NodeView>& view) {
        const std::size_t visible_count =
            view ? std::min(view->live_nodes.size(), view->ring_nodes.size()) : 0;
        if (visible_count == nodes_.size()) return on_complete({});
        retry(fmt::format("{} sees {} of {} nodes", format_node_name(node), visible_count,
                          nodes_.size()));
      });
    };
    poll_until(*loop_, 2 * backend_->get_poll_interval(), 5min, attempt, std::move(done));
  }

  NodeIds get_node_ids(const std::vector<internode::Address>& addresses) const {
    std::set<NodeId> found;
    for (const internode::Address address : addresses) {
      if (const auto node = addresses_.get_node_id(address)) found.insert(*node);
    }
    return {found.begin(), found.end()};
  }

  ClusterConfig config_;
  std::chrono::steady_clock::time_point origin_ = std::chrono::steady_clock::now();
  std::unique_ptr<RealLoop> loop_;
  HttpClient http_{*loop_};
  LoopbackAddresses addresses_{*loop_};
  std::optional<TemporaryDirectory> temporary_directory_;
  std::filesystem::path log_directory_;
  MessageObserver observer_;
  std::optional<Relay> relay_;
  std::unique_ptr<NodeBackend> backend_;
  std::deque<NodeProcess> nodes_;  // last, so they are killed before their directory is removed
};

}  // namespace

std::set<Capability> get_loopback_capabilities(const ClusterConfig& config) {
  if (config.layout.size() > LoopbackAddresses::max_node_count) {
    throw InputError(fmt::format("--target {} supports at most {} nodes", config.target,
                                 LoopbackAddresses::max_node_count));
  }
  using enum Capability;
  return {partition, message_rules, kill, pause, clock, admin, membership};
}

std::unique_ptr<Target> make_loopback_target(const ClusterConfig& config,
                                             const NodeBackendFactory& make_backend) {
  return std::make_unique<LoopbackTarget>(config, make_backend);
}

}  // namespace faultline
