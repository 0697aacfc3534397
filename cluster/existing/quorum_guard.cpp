#include "cluster/existing/quorum_guard.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "topology/layout.h"

namespace faultline::existing {

bool can_keep_quorums(const NodeSet& unavailable_nodes, const Layout& layout,
                      const Replication& replication) {
  std::set<std::string> degraded_datacenters;
  return std::ranges::all_of(unavailable_nodes, [&](NodeId node) {
    const std::string& dc = layout.at(node).dc;
    if (replication.strategy != ReplicationStrategy::network_topology)
      return replication.factor >= 3 && layout.size() >= 3 && unavailable_nodes.size() == 1;
    const auto factor = replication.per_dc.find(dc);
    if (factor == replication.per_dc.end() || factor->second < 3) return false;
    const bool is_first_in_datacenter = degraded_datacenters.insert(dc).second;
    return is_first_in_datacenter && list_nodes_in_dc(layout, dc).size() >= 3;
  });
}

std::string format_auth_replication_error(const DiscoveredCluster& cluster) {
  return fmt::format(
      "system_auth has the replication {}, so this fault could lock every role out; give it 3 "
      "replicas in each datacenter and repair it, or add \"quorum-loss\" to `allow` in {}",
      to_cql(cluster.auth_replication.value()), cluster.file.name);
}

NodeSet find_isolated_nodes(const std::vector<LinkRule>& rules, const Layout& layout) {
  std::map<NodeId, NodeSet> cut_peers;
  for (const LinkRule& rule : rules) {
    for (const NodeId from : rule.from) {
      for (const NodeId to : rule.to) {
        if (from == to || std::max(from, to) >= layout.size() || layout[from].dc != layout[to].dc)
          continue;
        cut_peers[from].insert(to);
        cut_peers[to].insert(from);
      }
    }
  }
  NodeSet unavailable_nodes;
  while (!cut_peers.empty()) {
    const auto most_cut = std::ranges::max_element(
        cut_peers, {}, [](const auto& entry) { return entry.second.size(); });
    const NodeId node = most_cut->first;
    unavailable_nodes.insert(node);
    cut_peers.erase(most_cut);
    for (auto& [other, peers] : cut_peers) peers.erase(node);
    std::erase_if(cut_peers, [](const auto& entry) { return entry.second.empty(); });
  }
  return unavailable_nodes;
}

}  // namespace faultline::existing
