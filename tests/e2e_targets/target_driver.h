#pragma once

#include <algorithm>
#include <memory>
#include <string>

#include <catch2/catch.hpp>

#include "cluster/convergence.h"
#include "cluster/target.h"
#include "runtime/wait.h"
#include "tests/support/paths.h"
#include "topology/layout.h"

namespace faultline::testing {

inline ClusterConfig make_cluster_config(const std::string& target, std::string_view topology,
                                         Settings settings = {}) {
  return {.target = target,
          .layout = parse_topology(topology),
          .settings = std::move(settings),
          .node_executable = get_faultline_binary()};
}

// A blocking interface to a target. Each step must succeed.
struct TargetDriver {
  explicit TargetDriver(const ClusterConfig& config) : target(make_target(config)) {}

  void start_cluster() const { target->start_cluster(logs.get_path()); }

  template <class Operation>
  void require_success(Operation operation) const {
    const Status status = wait_for_callback(target->get_loop(), operation);
    INFO(status.get_message());
    REQUIRE(status.is_ok());
  }

  cql::Response query_node(NodeId node, std::string_view text,
                           ConsistencyLevel level = ConsistencyLevel::quorum) const {
    const auto client = target->make_client(node, {});
    return wait_for_callback<cql::Response>(target->get_loop(), [&](const auto& handler) {
      client->send_query(text, {.level = level}, handler);
    });
  }
  cql::Response execute_cql(NodeId node, std::string_view text,
                            ConsistencyLevel level = ConsistencyLevel::quorum) const {
    cql::Response response = query_node(node, text, level);
    INFO(text << ": " << response.error.value_or(cql::Error()).message);
    REQUIRE_FALSE(response.error);
    if (response.schema_changed)
      require_success(
          [&](const StatusCallback& done) { wait_for_schema_agreement(*target, 1min, done); });
    return response;
  }
  // Creates the table ks.t (k, v).
  void create_table(std::string_view replicas) const {
    execute_cql(0, "CREATE KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', " +
                       std::string(replicas) + "}");
    execute_cql(0, "CREATE TABLE ks.t (k int PRIMARY KEY, v text)");
  }
  std::size_t count_local_rows(NodeId node) const {
    return execute_cql(node, "SELECT k FROM ks.t", ConsistencyLevel::node_local).get_row_count();
  }

  void control_process(NodeId node, ProcessAction action) const {
    require_success([&](const StatusCallback& done) {
      target->get_controls().process->control_process(node, action, done);
    });
  }
  void run_admin_command(NodeId node, AdminOperation verb, NodeId peer = 0) const {
    require_success([&](const StatusCallback& done) {
      target->get_controls().admin->run_admin_command(node, {verb, "ks", peer}, done);
    });
  }
  void set_link_rules(const std::vector<LinkRule>& rules) const {
    require_success([&](const StatusCallback& done) {
      target->get_controls().network->set_link_rules(rules, done);
    });
  }
  void wait_for_convergence() const {
    require_success(
        [&](const StatusCallback& done) { wait_for_gossip_convergence(*target, {}, 2min, done); });
  }
  std::optional<NodeView> get_node_view(NodeId node) const {
    return wait_for_callback<std::optional<NodeView>>(
        target->get_loop(), [&](const auto& handler) { target->get_node_view(node, handler); });
  }

  TestDirectory logs;
  std::unique_ptr<Target> target;
};

}  // namespace faultline::testing
