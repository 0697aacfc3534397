#include "scenario_engine/script/node_state_tracker.h"

#include <algorithm>
#include <limits>
#include <set>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/names.h"
#include "base/text.h"
#include "topology/layout.h"

namespace faultline::scenario {
namespace {

using NodeState = NodeStateTracker::NodeState;

std::string read_location_or_default(const TomlValue* specified, const std::string& fallback) {
  return specified == nullptr ? fallback : read_plain_name(*specified);
}

// What a step requires of its nodes, and does to them.
struct StateTransition {
  NodeIds nodes;  // empty: all applicable nodes
  std::optional<NodeState> required_state;
  std::optional<NodeState> resulting_state;
};

StateTransition get_process_transition(const ProcessOperation& operation) {
  const NodeIds& nodes = operation.nodes;
  switch (operation.action) {
    case ProcessAction::kill:
    case ProcessAction::power_loss:
      return {nodes, {}, NodeState::dead};
    case ProcessAction::start:
      if (operation.has_new_config()) return {nodes, NodeState::dead, NodeState::running};
      return {nodes, {}, NodeState::running};
    case ProcessAction::pause:
      return {nodes, NodeState::running, {}};
    case ProcessAction::wipe:
      return {nodes, NodeState::dead, {}};
    case ProcessAction::replace:
      return {nodes, NodeState::dead, NodeState::running};
    default:
      return {};
  }
}

StateTransition get_transition(const Step& step) {
  if (step.type == StepType::cql) return {{step.statement.coordinator}, NodeState::running, {}};
  if (const auto* process = find_operation<ProcessOperation>(step))
    return get_process_transition(*process);
  if (const auto* maintenance = find_operation<MaintenanceOperation>(step)) {
    StateTransition transition{maintenance->nodes, NodeState::running, {}};
    if (maintenance->command == AdminOperation::drain)
      transition.resulting_state = NodeState::drained;
    return transition;
  }
  if (const auto* join = find_operation<JoinOperation>(step))
    return {{join->node}, {}, NodeState::running};
  if (const auto* leave = find_operation<LeaveOperation>(step)) {
    return {
        {leave->node}, leave->is_dead ? NodeState::dead : NodeState::running, NodeState::removed};
  }
  // A node may exit after a disk error.
  if (const auto* disk = find_operation<DiskOperation>(step))
    return {disk->nodes, {}, NodeState::unknown};
  return {};
}

}  // namespace

bool is_all(const TomlValue& value) { return is_same_name(value.text, "all"); }

std::string read_plain_name(const TomlValue& name) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter == '.';
  };
  if (name.get_text().empty() || !std::ranges::all_of(name.text, is_plain)) {
    name.reject_value("a name may contain only letters, digits, '_', '-' and '.'");
  }
  return name.text;
}

NodeIds NodeStateTracker::resolve_name(const TomlValue& name) const {
  const std::string_view specified = trim_whitespace(name.get_text());
  NodeIds found;
  for (const NodeId node : list_all_nodes(layout_)) {
    if (is_same_name(specified, format_node_name(node))) return {node};
    const NodeInfo& node_info = layout_[node];
    if (is_all(name) || is_same_name(specified, node_info.dc) ||
        is_same_name(specified, node_info.dc + "/" + node_info.rack)) {
      found.push_back(node);
    }
  }
  if (found.empty()) {
    name.reject_value(fmt::format(
        "there is no '{}' at this step; the nodes are n1 to n{}, in {} (a rack is written {}/{})",
        specified, layout_.size(), join_text(list_datacenters(layout_), ", "), layout_[0].dc,
        layout_[0].rack));
  }
  return found;
}

NodeIds NodeStateTracker::resolve_nodes(const TomlValue& names) const {
  NodeIds found;
  for (const TomlValue* name : names.get_list()) {
    for (const NodeId node : resolve_name(*name)) {
      if (!contains(found, node)) found.push_back(node);
    }
  }
  if (found.empty()) names.reject_value("expected at least one node, got an empty list");
  return found;
}

NodeId NodeStateTracker::resolve_node(const TomlValue& name) const {
  const NodeIds found = resolve_nodes(name);
  if (found.size() != 1) name.reject_value("expected one node, such as \"n1\"");
  return found.front();
}

std::string NodeStateTracker::resolve_datacenter(const TomlValue& name) const {
  const std::vector<std::string> datacenter_names = list_datacenters(layout_);
  for (const std::string& dc : datacenter_names) {
    if (is_same_name(dc, name.get_text())) return dc;
  }
  name.reject_value(format_unknown_name_error("datacenter", name.text, datacenter_names));
}

std::string NodeStateTracker::resolve_rule_name(const TomlValue& name) const {
  if (knows_all_rule_names_ && !contains(rule_names_, name.get_text())) {
    name.reject_value(fmt::format(
        R"(expected "all" or the name of an earlier step's link rules, got '{}')", name.text));
  }
  return read_plain_name(name);
}

Token NodeStateTracker::get_widest_range_midpoint() const {
  std::set<std::uint64_t> tokens;  // unsigned, so that differences wrap around the ring
  for (const NodeInfo& node : layout_) tokens.insert(node.tokens.begin(), node.tokens.end());
  std::uint64_t previous = *tokens.rbegin();
  std::pair<std::uint64_t, std::uint64_t> widest;  // width minus one, and start token
  for (const std::uint64_t token : tokens) {
    widest = std::max(widest, {token - previous - 1, previous});
    previous = token;
  }
  return static_cast<Token>(widest.second + widest.first / 2);
}

NodeInfo NodeStateTracker::read_joining_node(const TomlValue& step) const {
  const std::string next = format_node_name(get_next_node_id());
  if (const TomlValue& name = step.require_member("join"); !is_same_name(name.get_text(), next)) {
    name.reject_value(fmt::format("the next node to join is {}, not '{}'", next, name.text));
  }
  NodeInfo node_info{read_location_or_default(step.find("dc"), layout_[0].dc),
                     read_location_or_default(step.find("rack"), "rack1")};
  if (const TomlValue* tokens = step.find("token")) {
    for (const TomlValue* token : tokens->get_list()) {
      // The minimum token represents the start of the ring, and no node can own it.
      node_info.tokens.push_back(token->get_integer(std::numeric_limits<Token>::min() + 1,
                                                    std::numeric_limits<Token>::max()));
    }
  }
  if (node_info.tokens.empty()) node_info.tokens = {get_widest_range_midpoint()};
  return node_info;
}

void NodeStateTracker::require_state(NodeId node, NodeState state, const TomlValue& source) const {
  const NodeState current =
      states_[node] == NodeState::drained ? NodeState::running : states_[node];
  if (current == state || current == NodeState::unknown) return;
  const std::string name = format_node_name(node);
  if (states_[node] == NodeState::removed)
    source.reject_value(name + " has left the cluster before this step");
  if (state == NodeState::dead)
    source.reject_value(name + " is running at this step; kill it first");
  source.reject_value(name + " is dead at this step");
}

void NodeStateTracker::apply_step(const Step& step, const TomlValue& source, bool is_sequential) {
  const bool expects_failure =
      step.expects_failure ||
      std::ranges::any_of(step.statement.alternatives, [](const Expectation& alternative) {
        return alternative.error == cql::ErrorCode::not_sent;
      });
  if (const auto* links = find_operation<LinkOperation>(step)) rule_names_.push_back(links->name);
  if (const auto* join = find_operation<JoinOperation>(step)) {
    layout_.push_back(join->node_info);
    states_.push_back(NodeState::dead);
  }
  const auto [nodes, required_state, resulting_state] = get_transition(step);
  const bool is_start = is_process_step(step, ProcessAction::start);
  if (required_state && is_sequential && !expects_failure) {
    for (const NodeId node : nodes) {
      const bool is_restart = is_start && states_[node] == NodeState::drained;
      if (!is_restart) require_state(node, *required_state, source);
    }
  }
  if (!resulting_state) return;
  // A step on several nodes fails if any of them fails, so it may still affect the others.
  const bool has_no_effect = step.expects_failure && nodes.size() == 1;
  const bool is_certain = is_sequential && !step.expects_failure;
  for (const NodeId node : nodes.empty() ? list_all_nodes(layout_) : nodes) {
    if (states_[node] == NodeState::removed && nodes.empty()) continue;
    if (states_[node] != NodeState::running && resulting_state == NodeState::drained) continue;
    if (!has_no_effect) states_[node] = is_certain ? *resulting_state : NodeState::unknown;
    if (!is_start) continue;
    const auto& start = std::get<ProcessOperation>(step.operation);
    if (!start.dc.empty()) layout_[node].dc = start.dc;
    if (!start.rack.empty()) layout_[node].rack = start.rack;
  }
}

}  // namespace faultline::scenario
