#include "checker/evidence/replica_slots.h"

#include <algorithm>

namespace faultline {

ReplicaSlots::ReplicaSlots(const RingHistory& rings, Token token) : rings_(rings), token_(token) {
  const std::span<const NodeId> first = rings.get_replicas(token, 0);
  nodes_.emplace_back(first.begin(), first.end());
  for (const RingChange& change : rings.get_changes()) {
    const std::span<const NodeId> before = rings.get_replicas(token, nodes_.size() - 1);
    const std::span<const NodeId> after = rings.get_replicas(token, nodes_.size());
    NodeIds gaining(after.begin(), after.end());
    std::erase_if(gaining, [&](NodeId node) { return contains(before, node); });
    const bool is_streamed =
        change.action->succeeded && gaining.size() == 1 && before.size() == after.size();

    std::vector<std::optional<NodeId>> nodes = nodes_.back();
    for (std::size_t slot = 0; slot < nodes.size(); ++slot) {
      const std::optional<NodeId> source = nodes[slot];
      if (!source || contains(after, *source)) continue;
      nodes[slot].reset();
      if (!gaining.empty()) {
        nodes[slot] = gaining.back();
        gaining.pop_back();
      }
      moves_.push_back({&change, static_cast<Slot>(slot), source, nodes[slot], is_streamed});
    }
    for (const NodeId node : gaining) {
      moves_.push_back({&change, static_cast<Slot>(nodes.size()), std::nullopt, node, false});
      nodes.emplace_back(node);
    }
    nodes_.push_back(std::move(nodes));
  }
}

std::vector<Slot> ReplicaSlots::get_slots(std::size_t ring) const {
  std::vector<Slot> slots;
  for (std::size_t slot = 0; slot < nodes_[ring].size(); ++slot) {
    if (nodes_[ring][slot]) slots.push_back(static_cast<Slot>(slot));
  }
  return slots;
}

ReplicaRequirement ReplicaSlots::compute_requirement(ConsistencyLevel level, NodeId coordinator,
                                                     std::size_t ring) const {
  const Layout& layout = rings_.get_nodes();
  ReplicaRequirement quotas =
      make_requirement(level, layout[coordinator].dc, layout, rings_.get_replication(),
                       rings_.get_replicas(token_, ring));
  for (ReplicaQuota& quota : quotas) {
    for (NodeId& node : quota.nodes) {
      node = static_cast<Slot>(std::ranges::find(nodes_[ring], node) - nodes_[ring].begin());
    }
  }
  return quotas;
}

NodeIds ReplicaSlots::get_nodes(const std::vector<Slot>& slots, std::size_t ring) const {
  NodeIds nodes;
  for (const Slot slot : slots) {
    if (slot < nodes_[ring].size() && nodes_[ring][slot]) nodes.push_back(*nodes_[ring][slot]);
  }
  return nodes;
}

std::vector<Slot> ReplicaSlots::find_slots(NodeId node, Time from, Time to) const {
  const std::span<const RingChange> changes = rings_.get_changes();
  std::vector<Slot> slots;
  for (std::size_t ring = 0; ring < nodes_.size(); ++ring) {
    if (ring > 0 && changes[ring - 1].action->start_time > to) break;
    if (ring < changes.size() && changes[ring].slowest.knows_new_ring < from) continue;
    const auto found = std::ranges::find(nodes_[ring], node);
    const auto slot = static_cast<Slot>(found - nodes_[ring].begin());
    if (found != nodes_[ring].end() && !contains(slots, slot)) slots.push_back(slot);
  }
  return slots;
}

}  // namespace faultline
