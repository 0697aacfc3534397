#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "scenario_engine/script/script.h"

namespace faultline::scenario {

// Tracks the state of each node through a script's steps, so that an impossible step is rejected
// before any node starts. Every method throws InputError with the value's source location.
class NodeStateTracker {
 public:
  enum class NodeState : std::uint8_t { running, drained, dead, removed, unknown };

  NodeStateTracker(Layout layout, NodeState state)
      : layout_(std::move(layout)),
        states_(layout_.size(), state),
        knows_all_rule_names_(state != NodeState::unknown) {}

  NodeId resolve_node(const TomlValue& name) const;
  // Names of nodes, datacenters or racks (`dc1/rack2`), or `all`.
  NodeIds resolve_nodes(const TomlValue& names) const;
  std::string resolve_datacenter(const TomlValue& name) const;
  // The `name` of link rules that an earlier step has installed.
  std::string resolve_rule_name(const TomlValue& name) const;

  NodeId get_next_node_id() const { return static_cast<NodeId>(layout_.size()); }
  // Returns the datacenter, rack and tokens of the node that the `join` step `step` adds.
  NodeInfo read_joining_node(const TomlValue& step) const;

  // Checks that the nodes of `step` are in the required state, and updates their states. Inside a
  // parallel group `is_sequential` is false, and nothing is checked.
  void apply_step(const Step& step, const TomlValue& source, bool is_sequential);

 private:
  NodeIds resolve_name(const TomlValue& name) const;
  Token get_widest_range_midpoint() const;
  void require_state(NodeId node, NodeState state, const TomlValue& source) const;

  Layout layout_;
  std::vector<NodeState> states_;
  std::vector<std::string> rule_names_;
  bool knows_all_rule_names_;  // false for a cluster that is already running
};

// Whether the value is `"all"`.
bool is_all(const TomlValue& value);
// Returns `name`, which may contain only characters that are safe in a node's configuration file.
std::string read_plain_name(const TomlValue& name);

}  // namespace faultline::scenario
