#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "tests/e2e_targets/target_driver.h"

namespace faultline::testing {

using cql::ErrorCode;
using internode::MessageKind;

struct SimClusterOptions {
  std::string topology = "dc1:3";
  std::string replicas = "'dc1': 3";
  Settings settings;
  std::string bug;
  int tokens_per_node = 1;
};

inline const Settings no_hints{{"hinted_handoff_enabled", "false"}};

// A simulated cluster of the bundled server, with the table ks.t (k int, v text).
struct SimClusterFixture : TargetDriver {
  explicit SimClusterFixture(const SimClusterOptions& setup = {})
      : TargetDriver(make_cluster_config(setup)) {
    target->start_cluster({});
    create_table(setup.replicas);
  }

  static ClusterConfig make_cluster_config(SimClusterOptions setup) {
    setup.settings.emplace("dynamic_snitch", "false");
    setup.settings.emplace("commitlog_sync", "batch");
    return {.layout = parse_topology(setup.topology, setup.tokens_per_node),
            .settings = setup.settings,
            .bug = setup.bug};
  }

  static std::string format_insert(int key, const std::string& value) {
    return "INSERT INTO ks.t (k, v) VALUES (" + std::to_string(key) + ", '" + value + "')";
  }
  void insert_rows(int count, ConsistencyLevel level = ConsistencyLevel::all) const {
    for (int key = 0; key < count; ++key) execute_cql(0, format_insert(key, "filled"), level);
    advance_time(1s);
  }
  // Key 1's value, or `none`.
  std::string read_value(NodeId node, ConsistencyLevel level = ConsistencyLevel::node_local) const {
    const cql::Response response = execute_cql(node, "SELECT v FROM ks.t WHERE k = 1", level);
    return response.get_row_count() == 0 ? "none" : *response.get_cell(0, 0);
  }
  std::optional<ErrorCode> get_error_code(NodeId node, std::string_view text,
                                          ConsistencyLevel level = ConsistencyLevel::quorum) const {
    const cql::Response response = query_node(node, text, level);
    return response.error ? std::optional(response.error->code) : std::nullopt;
  }

  LinkRule make_drop_rule(const NodeIds& to, const std::vector<MessageKind>& kinds) const {
    return {.from = list_all_nodes(target->get_layout()), .to = to, .kinds = kinds};
  }
  // Replaces all rules.
  void drop_messages(const NodeIds& to, const std::vector<MessageKind>& kinds) const {
    set_link_rules({make_drop_rule(to, kinds)});
  }
  void heal_links() const { set_link_rules({}); }
  void advance_time(Duration duration) const {
    require_success([&](const StatusCallback& done) { target->wait_idle(duration, done); });
  }
  void set_clock_offset(NodeId node, Duration offset) const {
    require_success([&](const StatusCallback& done) {
      target->get_controls().clock->set_clock_offset(node, offset, done);
    });
  }
  void set_disk(NodeId node, DiskFault fault) const {
    require_success([&](const StatusCallback& done) {
      target->get_controls().disk->set_disk_fault(node, fault, done);
    });
  }
  void kill_and_wait_for_convergence(NodeId node) const {
    control_process(node, ProcessAction::kill);
    wait_for_convergence();
  }
  std::uint64_t get_coverage_count(const std::string& path) const {
    return target->get_coverage_counts().at(path);
  }
};

}  // namespace faultline::testing
