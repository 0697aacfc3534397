#include "topology/replica_selector.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <utility>

namespace faultline {

std::vector<NodeLocation> index_node_locations(const Layout& layout) {
  std::map<std::string_view, std::size_t> dcs;
  std::map<std::pair<std::size_t, std::string_view>, std::size_t> racks;
  std::vector<NodeLocation> locations;
  for (const NodeInfo& node : layout) {
    const std::size_t dc = dcs.try_emplace(node.dc, dcs.size()).first->second;
    locations.push_back({dc, racks.try_emplace({dc, node.rack}, racks.size()).first->second});
  }
  return locations;
}

ReplicaSelector::ReplicaSelector(const Layout& layout, const Replication& replication)
    : node_selection_rounds_(layout.size()), rack_selection_rounds_(layout.size()) {
  const bool by_dc = replication.strategy == ReplicationStrategy::network_topology;
  locations_ = by_dc ? index_node_locations(layout) : std::vector<NodeLocation>(layout.size());
  capacities_.resize(std::ranges::max(locations_, {}, &NodeLocation::dc).dc + 1);
  std::vector<bool> is_rack_counted(layout.size());
  for (std::size_t node = 0; node < layout.size(); ++node) {
    const NodeLocation location = locations_[node];
    if (layout[node].tokens.empty() || is_rack_counted[location.rack]) continue;
    is_rack_counted[location.rack] = true;
    capacities_[location.dc].replica_count =
        by_dc ? replication.get_dc_factor(layout[node].dc) : replication.factor;
    ++capacities_[location.dc].rack_count;
  }
}

NodeIds ReplicaSelector::select_replicas(std::span<const NodeId> walk) {
  NodeIds nodes(walk.begin(), walk.end());
  filter_replicas(nodes);
  return nodes;
}

void ReplicaSelector::prepend_owner(NodeId owner, NodeIds& selected) {
  selected.insert(selected.begin(), owner);
  filter_replicas(selected);
}

void ReplicaSelector::filter_replicas(NodeIds& walk) {
  ++round_;
  remaining_capacities_ = capacities_;
  std::size_t selected_count = 0;
  for (const NodeId node : walk) {
    const NodeLocation location = locations_[node];
    DatacenterCapacity& remaining = remaining_capacities_[location.dc];
    if (remaining.replica_count == 0 || node_selection_rounds_[node] == round_) continue;
    if (rack_selection_rounds_[location.rack] != round_) {
      --remaining.rack_count;
    } else if (remaining.replica_count <= remaining.rack_count) {
      continue;  // each remaining replica can be on an unused rack
    }
    --remaining.replica_count;
    node_selection_rounds_[node] = rack_selection_rounds_[location.rack] = round_;
    walk[selected_count++] = node;
  }
  walk.resize(selected_count);
}

}  // namespace faultline
