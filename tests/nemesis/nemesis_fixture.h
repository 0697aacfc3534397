#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "history/history_builder.h"
#include "nemesis/fault.h"
#include "runtime/wait.h"
#include "topology/layout.h"

namespace faultline::testing {

inline FaultScope make_fault_scope(std::string_view topology) {
  const Layout layout = parse_topology(topology);
  return {layout, "sim", get_target_profile({.layout = layout})};
}

// A running simulated cluster with a fault injector.
struct NemesisFixture {
  explicit NemesisFixture(std::string_view topology, bool uses_server_timestamps = false)
      : scope(make_fault_scope(topology)),
        target(make_target({.layout = scope.layout})),
        injector(*target, history, "", parse_rf("1", scope.layout), uses_server_timestamps) {
    history.record_metadata({.layout = scope.layout});
    target->start_cluster("");
  }

  Status apply_operation(const FaultOperation& operation, std::string_view fault = "") {
    return wait_for_callback(target->get_loop(), [&](const StatusCallback& done) {
      injector.apply_operation(operation, fault, done);
    });
  }

  // Returns how many nodes each member sees as up a minute from now, in ascending order. The count
  // is 0 for a member that does not respond.
  std::vector<std::size_t> count_live_nodes() {
    sleep_for(target->get_loop(), 60s);
    std::vector<std::size_t> counts;
    for (const NodeId node : injector.get_members()) {
      const auto view = wait_for_callback<std::optional<NodeView>>(
          target->get_loop(), [&](auto done) { target->get_node_view(node, done); });
      counts.push_back(view ? view->live_nodes.size() : 0);
    }
    std::ranges::sort(counts);
    return counts;
  }

  FaultScope scope;
  std::unique_ptr<Target> target;
  HistoryBuilder history;
  FaultInjector injector;
};

using LiveNodeCounts = std::vector<std::size_t>;

}  // namespace faultline::testing
