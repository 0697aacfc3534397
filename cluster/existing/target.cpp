#include "cluster/existing/target.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/text.h"
#include "cluster/existing/cluster_lease.h"
#include "cluster/existing/link_probe.h"
#include "cluster/existing/process_probe.h"
#include "cluster/existing/quorum_guard.h"
#include "cluster/existing/replay.h"
#include "cluster/replay_waiter.h"
#include "runtime/async.h"
#include "runtime/wait.h"
#include "topology/layout.h"

namespace faultline {
namespace existing {
namespace {

// For the nodes to see each other as up after the previous fault.
constexpr Duration link_recovery_timeout = 30s;

class ExistingTarget final : public Target,
                             ProcessControl,
                             NetworkControl,
                             ClockControl,
                             AdminControl,
                             ReplayWaiter {
 public:
  explicit ExistingTarget(const ClusterConfig& config) : lease_(*config.existing, config.seed) {}

  EventLoop& get_loop() override { return session_.get_loop(); }
  const Layout& get_layout() const override { return layout_; }

  void start_cluster(const std::filesystem::path&) override {
    lease_.acquire_lease();
    if (!lease_.request.run_name.empty() || context_.wait_until_healthy(0s).is_ok()) return;
    // Faults from earlier commands are active, and the nodes that they affect are not fully known.
    std::ranges::copy(session_.get_node_ids(), std::inserter(recovering_, recovering_.end()));
    wait_for_callback(get_loop(),
                      [this](const StatusCallback& done) { find_unresponsive_nodes(done); });
    dead_ = unresponsive_;
  }

  Status shut_down_cluster() override { return lease_.release_lease(); }

  TargetControls get_controls() override {
    return {.process = this, .network = this, .clock = this, .admin = this};
  }
  ReplayWaiter* get_replay_waiter() override { return this; }
  Endpoint get_endpoint(NodeId node) const override { return session_.get_members().at(node).cql; }

  std::unique_ptr<cql::Client> make_client(NodeId node, cql::ClientOptions options) override {
    return session_.make_client(node, std::move(options));
  }

  bool is_running(NodeId node) override { return !dead_.contains(node); }

  // CQL does not expose a node's failure detector. A read at ALL shows whether the node reaches all
  // peers, and an Unavailable error shows that it has marked a peer as down.
  void get_node_view(NodeId node, std::function<void(std::optional<NodeView>)> done) override {
    session_.probe_node(node, [=, this](const Status& status, const std::string& schema) {
      if (!status.is_ok()) return done(std::nullopt);
      context_.recovery_table.read_from_all_replicas(
          node, [=, this](const cql::Response& response) {
            NodeView node_view{.is_serving = true,
                               .live_nodes = session_.get_node_ids(),
                               .ring_nodes = session_.get_node_ids(),
                               .schema_version = schema};
            if (response.error) {
              const bool has_detected_failure = response.error->code == cql::ErrorCode::unavailable;
              const auto removed_count = std::erase_if(node_view.live_nodes, [&](NodeId peer) {
                return peer != node && is_unreachable_from(node, peer);
              });
              if (!has_detected_failure || removed_count == 0) node_view.live_nodes = {node};
            }
            done(node_view);
          });
    });
  }

  void wait_for_replay(Duration timeout, StatusCallback done) override {
    wait_until_replayed(context_, timeout, done);
  }

  void set_restart_observer(const RestartObserver& observer) override { on_restart_ = observer; }

  bool is_fault_permitted(Capability capability, const NodeIds& nodes) override {
    NodeSet affected_nodes(nodes.begin(), nodes.end());
    if (capability == Capability::partition && affected_nodes.size() < layout_.size()) {
      NodeIds other_nodes = session_.get_node_ids();
      std::erase_if(other_nodes, [&](NodeId node) { return affected_nodes.contains(node); });
      const std::vector<LinkRule> rules{{nodes, other_nodes}, {other_nodes, nodes}};
      // A partition between stopped nodes has no effect to observe.
      if (plan_probes(rules).empty() || !can_keep_logins(rules)) return false;
      affected_nodes = find_isolated_nodes(rules, layout_);
    }
    return capability == Capability::clock || capability == Capability::admin ||
           can_lose_nodes(affected_nodes);
  }

  void set_link_rules(std::vector<LinkRule> rules, StatusCallback done) override {
    if (std::ranges::any_of(rules, [](const LinkRule& rule) {
          return !rule.kinds.empty() || rule.loss_percent < 100;
        })) {
      return post_failure(done,
                          "an existing cluster supports only link rules that drop all messages");
    }
    if (rules.empty()) return apply_links({}, done);
    if (!can_keep_logins(rules))
      return post_failure(done, format_auth_replication_error(context_.cluster));
    run_if_permitted(
        partition_fault, find_isolated_nodes(rules, layout_), done,
        [=, this](const StatusCallback& on_complete) { cut_links(rules, on_complete); });
  }

  void set_clock_offset(NodeId node, Duration offset, StatusCallback done) override {
    run_if_permitted(clock_fault, {}, done, [=, this](const StatusCallback& on_complete) {
      if (offset == 0s)
        return context_.active_faults.revert_fault({node, &clock_fault}, on_complete);
      context_.active_faults.inject_fault({node, &clock_fault},
                                          {{"offset", fmt::format("{:+.3f}", to_seconds(offset))}},
                                          on_complete);
    });
  }

  void control_process(NodeId node, ProcessAction action, StatusCallback done) override {
    // The effect of one fault cannot be observed while another changes the same nodes.
    if (is_probing_links_ || stopping_.contains(node)) {
      get_loop().schedule_task(20ms, [=, this] { control_process(node, action, done); });
      return;
    }
    switch (action) {
      case ProcessAction::kill:
        return stop_node(node, kill_fault, dead_, done);
      case ProcessAction::pause:
        if (!is_running(node))
          return post_failure(done, format_node_name(node) + " is not running");
        return stop_node(node, pause_fault, paused_, done);
      case ProcessAction::start:
        return start_node(node, done);
      case ProcessAction::resume:
        return run_if_permitted(pause_fault, {}, done,
                                [=, this](const StatusCallback& on_complete) {
                                  context_.active_faults.revert_fault(
                                      {node, &pause_fault}, [=, this](const Status& status) {
                                        if (status.is_ok() && paused_.contains(node)) {
                                          paused_.erase(node);
                                          begin_recovery({node});
                                        }
                                        on_complete(status);
                                      });
                                });
      default:
        return post_unsupported(done, "power loss, wipe or replace");
    }
  }

  void run_admin_command(NodeId node, const AdminCommand& command, StatusCallback done) override {
    constexpr std::array supported_operations{AdminOperation::flush, AdminOperation::compact,
                                              AdminOperation::cleanup, AdminOperation::repair,
                                              AdminOperation::replay_batchlog};
    if (!contains(supported_operations, command.operation) || lease_.request.run_name.empty()) {
      return post_unsupported(done, get_name(command.operation));
    }
    if (!file_.allowed_capabilities.contains(Capability::admin))
      return post_failure(done, file_.name + " does not allow admin");
    if (dead_.contains(node) || paused_.contains(node))
      return post_failure(done, format_node_name(node) + " is stopped");
    context_.list_run_tables(
        lease_.request.run_name, false, [=, this](const Status& status, const auto& tables) {
          // With an empty table list, the operation would apply to the entire keyspace.
          if (tables.empty())
            return done(
                Status::make_failure("cannot find the run's tables: " + status.get_message()));
          context_.admin.run_operation(node,
                                       {.operation = command.operation,
                                        .keyspace = lease_.request.get_keyspace(),
                                        .tables = tables},
                                       done);
        });
  }

 private:
  void post_failure(const StatusCallback& done, std::string message) {
    post_completion(get_loop(), done, Status::make_failure(std::move(message)));
  }
  void post_unsupported(const StatusCallback& done, std::string_view operation) {
    post_failure(done, fmt::format("an existing cluster does not support {}", operation));
  }

  bool can_lose_nodes(NodeSet unavailable_nodes) const {
    if (file_.may_lose_quorum || unavailable_nodes.empty()) return true;
    for (const NodeSet& nodes :
         {dead_, paused_, unresponsive_, recovering_, find_isolated_nodes(rules_, layout_),
          find_isolated_nodes(pending_rules_, layout_)})
      unavailable_nodes.insert(nodes.begin(), nodes.end());
    unavailable_nodes.insert(reserved_.begin(), reserved_.end());
    const auto& auth_replication = context_.cluster.auth_replication;
    return can_keep_quorums(unavailable_nodes, layout_, lease_.request.replication) &&
           (!auth_replication || can_keep_quorums(unavailable_nodes, layout_, *auth_replication));
  }

  // Unless system_auth has replicas in each datacenter, a cut between datacenters separates nodes
  // from them.
  bool can_keep_logins(const std::vector<LinkRule>& rules) const {
    const auto& auth_replication = context_.cluster.auth_replication;
    return file_.may_lose_quorum || !auth_replication ||
           !find_isolated_nodes(rules, layout_).empty() ||
           auth_replication->strategy == ReplicationStrategy::network_topology;
  }

  // Runs `job` if the cluster file allows `fault_type` and, after a new probe of all nodes, the
  // cluster keeps its quorums without `affected_nodes`.
  void run_if_permitted(const FaultType& fault_type, const NodeSet& affected_nodes,
                        const StatusCallback& done, const Job& job) {
    if (!file_.allowed_capabilities.contains(fault_type.capability))
      return post_failure(done, fmt::format("{} does not allow {}", file_.name, fault_type.name));
    if (affected_nodes.empty() || file_.may_lose_quorum) return job(done);
    reserved_.insert(affected_nodes.begin(), affected_nodes.end());
    find_unresponsive_nodes([=, this](const Status&) {
      const bool is_permitted = can_lose_nodes(affected_nodes);
      for (const NodeId node : affected_nodes) reserved_.erase(reserved_.find(node));
      if (is_permitted) return job(done);
      const auto& auth_replication = context_.cluster.auth_replication;
      if (auth_replication && affected_nodes.size() == 1 &&
          !can_keep_quorums(affected_nodes, layout_, *auth_replication)) {
        return done(Status::make_failure(format_auth_replication_error(context_.cluster)));
      }
      done(Status::make_failure(fmt::format(
          "a datacenter could lose its quorum, which requires \"quorum-loss\" in `allow` of {}",
          file_.name)));
    });
  }

  void find_unresponsive_nodes(const StatusCallback& done) {
    const auto probe_node = [this](NodeId node, const StatusCallback& on_node_done) {
      if (dead_.contains(node) || paused_.contains(node)) return on_node_done({});
      session_.probe_node(node, [=, this](const Status& status, const std::string&) {
        if (status.is_ok()) {
          unresponsive_.erase(node);
        } else {
          unresponsive_.insert(node);
        }
        on_node_done({});
      });
    };
    session_.for_each_node(probe_node, done);
  }

  void stop_node(NodeId node, const FaultType& fault_type, NodeSet& stopped,
                 const StatusCallback& done) {
    stopping_.insert(node);
    const StatusCallback on_result = [=, this](const Status& status) {
      stopping_.erase(node);
      done(status);
    };
    run_if_permitted(fault_type, {node}, on_result,
                     [=, this, &fault_type, &stopped](const StatusCallback& on_complete) {
                       const auto has_other_fault = [=, this, &fault_type] {
                         return (&fault_type == &kill_fault ? paused_ : dead_).contains(node);
                       };
                       stopped.insert(node);
                       const auto inject = [=, this, &fault_type](const StatusCallback& injected) {
                         context_.active_faults.inject_fault({node, &fault_type}, {}, injected);
                       };
                       process_probe_.inject_and_verify(
                           node, fault_type, has_other_fault, inject,
                           [=, this, &fault_type](const Status& status) {
                             if (status.is_ok() && &fault_type == &kill_fault)
                               watch_for_restart(node);
                             on_complete(status);
                           });
                     });
  }

  // A supervisor, such as systemd or Kubernetes, may restart a killed node before the harness does.
  void watch_for_restart(NodeId node) {
    const auto is_waiting = [this, node] {
      return on_restart_ && dead_.contains(node) && !starting_.contains(node);
    };
    get_loop().schedule_task(500ms, [=, this] {
      if (!is_waiting()) return;
      session_.probe_node(node, [=, this](const Status& status, const std::string&) {
        if (!is_waiting()) return;
        if (!status.is_ok()) return watch_for_restart(node);
        dead_.erase(node);
        begin_recovery({node});
        on_restart_(node);
      });
    });
  }

  void start_node(NodeId node, const StatusCallback& done) {
    const NodeFault kill{node, &kill_fault};
    if (is_running(node) && !context_.active_faults.is_active(kill))
      return post_completion(get_loop(), done);
    starting_.insert(node);
    const StatusCallback on_result = [=, this](const Status& status) {
      starting_.erase(node);
      if (status.is_ok() && dead_.contains(node)) {
        dead_.erase(node);
        begin_recovery({node});
      }
      done(status);
    };
    run_if_permitted(kill_fault, {}, on_result, [=, this](const StatusCallback& on_complete) {
      context_.active_faults.revert_fault(kill, [=, this](const Status& status) {
        if (status.is_ok()) {
          context_.wait_until_started(node, on_complete);
        } else {
          on_complete(status);
        }
      });
    });
  }

  std::string format_cut_peers(NodeId node, const std::vector<LinkRule>& rules) const {
    NodeIds peers = session_.get_node_ids();
    std::erase_if(peers, [&](NodeId peer) { return !is_link_cut(rules, node, peer); });
    return format_peer_addresses(session_.get_members(), node, peers);
  }

  bool is_unreachable_from(NodeId node, NodeId peer) const {
    return dead_.contains(peer) || paused_.contains(peer) || is_link_cut(rules_, node, peer) ||
           is_link_cut(rules_, peer, node);
  }

  // A node that is starting acknowledges writes before it serves clients.
  NodeSet get_stopped_nodes() const {
    NodeSet stopped = paused_;
    for (const NodeId node : dead_) {
      if (!starting_.contains(node)) stopped.insert(node);
    }
    return stopped;
  }

  LinkProbes plan_probes(const std::vector<LinkRule>& rules) const {
    return plan_link_probes(rules, get_stopped_nodes(), layout_,
                            context_.recovery_table.get_probe_keys());
  }

  // Finds probes that succeed, runs the partition commands, and waits until those probes fail.
  void cut_links(const std::vector<LinkRule>& rules, const StatusCallback& done) {
    pending_rules_ = rules;
    const auto probes = std::make_shared<LinkProbes>();
    const auto find_probes = [=, this](const StatusCallback& on_complete,
                                       const RetryCallback& retry) {
      const NodeSet stopped = get_stopped_nodes();
      send_link_probes(
          get_loop(), context_.recovery_table, plan_probes(rules),
          [=, this](const auto& succeeded) {
            *probes = succeeded;
            // Under `cluster do`, an earlier command may have cut the same links.
            if (lease_.request.run_name.empty()) return on_complete({});
            const bool is_stable = stopped == get_stopped_nodes() && reserved_.empty();
            if (!succeeded.empty() && is_stable) return on_complete({});
            retry(
                "no write crosses the links that are to be cut, so the effect cannot be observed");
          });
    };
    const StatusCallback on_result = [=, this](const Status& status) {
      is_probing_links_ = false;
      done(status);
    };
    poll_until(
        get_loop(), 250ms, link_recovery_timeout, find_probes, [=, this](const Status& found) {
          pending_rules_.clear();
          if (!found.is_ok()) return done(found);
          is_probing_links_ = true;
          apply_links(rules, [=, this](const Status& applied) {
            if (!applied.is_ok()) return on_result(applied);
            wait_until_links_are_cut(get_loop(), context_.recovery_table, *probes, on_result);
          });
        });
  }

  void apply_links(const std::vector<LinkRule>& rules, const StatusCallback& done) {
    const std::vector<LinkRule> before = std::exchange(rules_, rules);
    const auto apply_to_node = [&](NodeId node, const StatusCallback& on_node_done) {
      const std::string peers = format_cut_peers(node, rules);
      if (peers == format_cut_peers(node, before)) {
        on_node_done({});
      } else if (peers.empty()) {
        context_.active_faults.revert_fault({node, &partition_fault}, on_node_done);
      } else {
        context_.active_faults.inject_fault({node, &partition_fault}, {{"peers", peers}},
                                            on_node_done);
      }
    };
    session_.for_each_node(apply_to_node, done);
    begin_recovery(find_isolated_nodes(before, layout_));
  }

  // Peers still see a recovered node as down for a while, so it counts as unavailable until the
  // cluster is healthy.
  void begin_recovery(const NodeSet& nodes) {
    recovering_.insert(nodes.begin(), nodes.end());
    if (recovering_.empty() || is_watching_) return;
    is_watching_ = true;
    watch_recovery();
  }

  void watch_recovery() {
    get_loop().schedule_task(1s, [this] {
      context_.recovery_table.check_health([this, checked = recovering_](const Status& status) {
        if (status.is_ok()) {
          std::erase_if(recovering_, [&](NodeId node) { return checked.contains(node); });
          unresponsive_.clear();
        }
        is_watching_ = !recovering_.empty();
        if (is_watching_) watch_recovery();
      });
    });
  }

  ClusterLease lease_;
  ClusterContext& context_ = lease_.context;
  ConnectionPool& session_ = context_.session;
  const ClusterFile& file_ = session_.get_file();
  Layout layout_ = context_.cluster.get_layout();
  std::vector<LinkRule> rules_;
  std::vector<LinkRule> pending_rules_;  // permitted, and not yet applied
  NodeSet dead_;
  NodeSet starting_;
  NodeSet stopping_;  // with a kill or pause whose effect has not been observed yet
  NodeSet paused_;
  NodeSet unresponsive_;  // without an injected fault
  NodeSet recovering_;
  std::multiset<NodeId> reserved_;  // by faults that wait for the probe of all nodes
  bool is_watching_ = false;
  bool is_probing_links_ = false;
  ProcessProbe process_probe_{session_};
  std::function<void(NodeId)> on_restart_;
};

const LeaseRequest& get_lease_request(const ClusterConfig& config) {
  if (!config.existing) {
    throw InputError(
        "only workloads run on an existing cluster: a scenario needs sim, local or cassandra");
  }
  return *config.existing;
}

}  // namespace
}  // namespace existing

bool is_cluster_file(std::string_view target) { return to_lower(target).ends_with(".toml"); }

TargetProfile get_existing_profile(const ClusterConfig& config) {
  const existing::DiscoveredCluster& cluster = *existing::get_lease_request(config).cluster;
  TargetProfile profile{.capabilities = cluster.file.allowed_capabilities,
                        .version = cluster.version,
                        .is_existing_cluster = true};
  const auto add_remedy = [&](Capability capability, std::string_view name) {
    profile.remedies[capability] = fmt::format("add \"{}\" to `allow` in the cluster file", name);
  };
  for (const existing::FaultType* fault_type : existing::fault_types)
    add_remedy(fault_type->capability, fault_type->name);
  add_remedy(Capability::admin, "admin");
  return profile;
}

std::unique_ptr<Target> make_existing_target(const ClusterConfig& config) {
  existing::get_lease_request(config);
  return std::make_unique<existing::ExistingTarget>(config);
}

}  // namespace faultline
