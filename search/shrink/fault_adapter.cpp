#include "search/shrink/fault_adapter.h"

#include <algorithm>
#include <type_traits>
#include <variant>

#include "base/contains.h"
#include "topology/layout.h"

namespace faultline {

FaultAdapter::FaultAdapter(FaultInjector& injector) : injector_(injector) {
  for (const NodeId node : list_all_nodes(injector.get_target().get_layout())) {
    replay_ids_[node] = node;
  }
}

std::optional<NodeId> FaultAdapter::translate_node(NodeId node) const {
  const auto found = replay_ids_.find(node);
  if (found == replay_ids_.end()) return std::nullopt;
  return found->second;
}

NodeIds FaultAdapter::translate_nodes(const NodeIds& nodes) const {
  NodeIds translated;
  for (const NodeId node : nodes) {
    if (const auto replay_id = translate_node(node)) translated.push_back(*replay_id);
  }
  std::ranges::sort(translated);
  return translated;
}

bool FaultAdapter::adapt_in_place(LinkOperation& operation) const {
  const auto adapt_nodes = [this](NodeIds& nodes) {
    if (nodes.empty()) return true;
    nodes = translate_nodes(nodes);
    if (nodes.empty()) return false;
    if (nodes == injector_.get_members()) nodes.clear();
    return true;
  };
  std::vector<LinkRule> rules;
  for (LinkRule& rule : operation.rules) {
    if (adapt_nodes(rule.from) && adapt_nodes(rule.to)) rules.push_back(rule);
  }
  operation.rules = std::move(rules);
  return !operation.rules.empty();
}

bool FaultAdapter::adapt_in_place(HealOperation& /*operation*/) const {
  return !injector_.get_link_rules().empty();
}

bool FaultAdapter::adapt_in_place(JoinOperation& operation) {
  const auto replay_id = static_cast<NodeId>(injector_.get_target().get_layout().size());
  if (!replay_ids_.emplace(operation.node, replay_id).second) return false;
  operation.node = replay_id;
  return true;
}

bool FaultAdapter::adapt_in_place(LeaveOperation& operation) const {
  const std::optional<NodeId> node = translate_node(operation.node);
  if (!node || !contains(injector_.get_members(), *node)) return false;
  operation.node = *node;
  return injector_.get_target().is_running(*node) != operation.is_dead;
}

bool FaultAdapter::is_applicable(const ProcessOperation& operation, NodeId node) const {
  const bool is_running = injector_.get_target().is_running(node);
  switch (operation.action) {
    case ProcessAction::start:
    case ProcessAction::wipe:
    case ProcessAction::replace:
      return !is_running;
    case ProcessAction::resume:
      return is_running && !injector_.is_responsive(node);
    default:
      return is_running;
  }
}

template <class NodeOperation>
bool FaultAdapter::adapt_in_place(NodeOperation& operation) const {
  const NodeIds& members = injector_.get_members();
  NodeIds nodes = operation.nodes.empty() ? members : translate_nodes(operation.nodes);
  std::erase_if(nodes, [&](NodeId node) {
    if (!contains(members, node)) return true;
    if constexpr (std::is_same_v<NodeOperation, ProcessOperation>) {
      return !is_applicable(operation, node);
    } else {
      return std::is_same_v<NodeOperation, MaintenanceOperation> && !injector_.is_responsive(node);
    }
  });
  // An empty list is written as "all".
  operation.nodes = nodes.size() > 1 && nodes == members ? NodeIds() : nodes;
  return !nodes.empty();
}

std::optional<FaultOperation> FaultAdapter::adapt_operation(FaultOperation operation) {
  if (!std::visit([this](auto& typed) { return adapt_in_place(typed); }, operation)) {
    return std::nullopt;
  }
  return operation;
}

}  // namespace faultline
