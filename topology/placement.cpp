#include "topology/placement.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "topology/replica_selector.h"

namespace faultline {
namespace {

// OldNetworkTopologyStrategy selects the range's owner, then the next node of another datacenter
// and the next node of another rack in the owner's datacenter, and then SimpleStrategy's replicas.
void prefer_distant_nodes(const NodeIds& owners, std::span<const NodeLocation> locations,
                          NodeIds& replicas) {
  constexpr std::size_t none = std::numeric_limits<std::size_t>::max();
  const std::size_t count = owners.size();
  const std::size_t replica_count = replicas.size() / count;
  const auto get_location = [&](std::size_t step) { return locations[owners[step % count]]; };

  // Iterates backward over the ring twice, tracking the next step that has each kind of node.
  std::size_t other_dc = none;
  std::vector<std::size_t> same_dc(locations.size(), none);
  std::vector<std::size_t> other_rack(locations.size(), none);
  NodeIds selected;
  for (std::size_t step = 2 * count; step-- > 0;) {
    const NodeLocation location = get_location(step);
    if (get_location(step + 1).dc != location.dc) other_dc = step + 1;
    const std::size_t next = std::exchange(same_dc[location.dc], step);
    if (next != none && get_location(next).rack != location.rack) other_rack[location.dc] = next;
    if (step >= count) continue;

    const std::span range_replicas(replicas.data() + step * replica_count, replica_count);
    selected = {owners[step]};
    const auto [nearer, farther] = std::minmax(other_dc, other_rack[location.dc]);
    for (const std::size_t distant : {nearer, farther}) {
      if (distant != none) selected.push_back(owners[distant % count]);
    }
    for (const NodeId node : range_replicas) {
      if (std::ranges::find(selected, node) == selected.end()) selected.push_back(node);
    }
    std::copy_n(selected.begin(), replica_count, range_replicas.begin());
  }
}

}  // namespace

Placement::Placement(const Layout& layout, const Replication& replication) {
  std::vector<std::pair<Token, NodeId>> ring;
  for (std::size_t node = 0; node < layout.size(); ++node) {
    for (const Token token : layout[node].tokens) ring.emplace_back(token, node);
  }
  std::ranges::sort(ring);
  NodeIds owners;
  for (const auto& [token, node] : ring) {
    ends_.push_back(token);
    owners.push_back(node);
  }
  if (ring.empty()) return;

  // One full pass over `owners` suffices, however far apart the tokens of a small rack are.
  ReplicaSelector selector(layout, replication);
  NodeIds selected = selector.select_replicas(owners);
  replica_count_ = selected.size();
  replicas_.resize(replica_count_ * owners.size());
  for (std::size_t index = owners.size(); index-- > 0;) {
    selector.prepend_owner(owners[index], selected);
    std::ranges::copy(selected, replicas_.data() + index * replica_count_);
  }
  if (replication.strategy == ReplicationStrategy::old_network_topology) {
    prefer_distant_nodes(owners, index_node_locations(layout), replicas_);
  }
}

TokenRange Placement::get_range(std::size_t index) const {
  return {ends_[index == 0 ? ends_.size() - 1 : index - 1], ends_[index]};
}

std::size_t Placement::find_range_index(Token token) const {
  const auto end = std::ranges::lower_bound(ends_, token);
  return end == ends_.end() ? 0 : end - ends_.begin();
}

}  // namespace faultline
