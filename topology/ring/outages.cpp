#include "topology/ring/outages.h"

#include <algorithm>
#include <array>

#include "base/contains.h"
#include "base/names.h"
#include "topology/layout.h"
#include "topology/replica_selector.h"

namespace faultline {
namespace {

struct NamedScope {
  std::string_view name;
  OutageScope scope;
};

constexpr std::array<NamedScope, 3> scopes{
    {{"node", OutageScope::node}, {"rack", OutageScope::rack}, {"dc", OutageScope::dc}}};

// Smaller fractions are floating-point rounding error.
constexpr double min_fraction = 1e-11;

struct RingSegment {
  double width = 0;
  NodeIds live_nodes;  // including pending replicas; each failure lowers the replica count by 1
};

std::vector<bool> mark_nodes(const NodeIds& nodes, std::size_t node_count) {
  std::vector<bool> is_marked(node_count);
  for (const NodeId node : nodes) is_marked[node] = true;
  return is_marked;
}

// A healthy ring under NetworkTopologyStrategy yields a single group.
std::map<ReplicaCountsByDc, std::vector<RingSegment>> group_segments_by_counts(
    const Ownership& ownership, const RingAvailabilityState& condition) {
  const std::vector<NodeLocation> locations = index_node_locations(ownership.get_layout());
  const std::vector<bool> is_down = mark_nodes(condition.down, locations.size());
  std::map<ReplicaCountsByDc, std::vector<RingSegment>> groups;
  ReplicaCountsByDc replica_counts(list_datacenters(ownership.get_layout()).size());
  const auto add_segment = [&](double width, auto replicas, auto future_replicas) {
    if (width == 0) return;
    std::ranges::fill(replica_counts, 0);
    RingSegment segment{width};
    segment.live_nodes.reserve(replicas.size());
    for (const NodeId node : replicas) {
      if (is_down[node]) continue;
      ++replica_counts[locations[node].dc];
      segment.live_nodes.push_back(node);
    }
    if (!condition.future) future_replicas = {};
    for (const NodeId node : future_replicas) {
      if (contains(replicas, node)) continue;
      if (is_down[node]) {
        --replica_counts[locations[node].dc];
      } else {
        segment.live_nodes.push_back(node);
      }
    }
    groups[replica_counts].push_back(std::move(segment));
  };
  for_each_segment(ownership, condition.future ? *condition.future : ownership, add_segment);
  return groups;
}

// Adds `segments`, which all have `replica_counts`, to the remaining coverage of each outage.
// `outage_indexes` is indexed by node.
void add_remaining_coverage(const ReplicaCountsByDc& replica_counts,
                            const std::vector<RingSegment>& segments,
                            const std::vector<NodeLocation>& locations,
                            const std::vector<std::size_t>& outage_indexes,
                            std::vector<Outage>& outages) {
  // For each outage, the width that loses 1, 2, ... nodes.
  std::vector<std::vector<double>> widths_by_loss(outages.size());
  std::vector<std::size_t> lost_counts(outages.size());
  double total_width = 0;
  for (const auto& [width, live_nodes] : segments) {
    total_width += width;
    for (const NodeId node : live_nodes) ++lost_counts[outage_indexes[node]];
    for (const NodeId node : live_nodes) {
      const std::size_t lost_count = std::exchange(lost_counts[outage_indexes[node]], 0);
      if (lost_count == 0) continue;
      std::vector<double>& widths = widths_by_loss[outage_indexes[node]];
      if (widths.size() < lost_count) widths.resize(lost_count);
      widths[lost_count - 1] += width;
    }
  }

  for (std::size_t index = 0; index < outages.size(); ++index) {
    Outage& outage = outages[index];
    ReplicaCountsByDc remaining = replica_counts;
    double untouched_width = total_width;
    for (const double width : widths_by_loss[index]) {
      --remaining[locations[outage.nodes.front()].dc];
      if (width > 0) outage.remaining[remaining] += width;
      untouched_width -= width;
    }
    if (untouched_width > min_fraction) outage.remaining[replica_counts] += untouched_width;
  }
}

}  // namespace

std::string_view get_name(OutageScope scope) {
  return scopes.at(static_cast<std::size_t>(scope)).name;
}

OutageScope parse_outage_scope(std::string_view name) {
  return is_same_name(name, "datacenter") ? OutageScope::dc
                                          : find_by_name(scopes, "outage", name).scope;
}

RingAvailabilityState get_ring_condition(const Ring& ring, const Replication& replication) {
  RingAvailabilityState condition;
  bool is_changing = false;
  for (std::size_t index = 0; index < ring.nodes.size(); ++index) {
    const RingNode& node = ring.nodes[index];
    if (node.is_down()) condition.down.push_back(index);
    if (node.has_ranges() != node.has_future_ranges()) is_changing = true;
  }
  if (is_changing) condition.future.emplace(make_future_ring(ring), replication);
  return condition;
}

RingCoverage compute_coverage(const Ownership& ownership, const RingAvailabilityState& condition) {
  RingCoverage coverage;
  for (const auto& [replica_counts, segments] : group_segments_by_counts(ownership, condition)) {
    double& fraction = coverage[replica_counts];
    for (const RingSegment& segment : segments) fraction += segment.width;
  }
  return coverage;
}

ReplicaRequirement make_requirement_for_counts(const ReplicaCountsByDc& replica_counts,
                                               ConsistencyLevel level,
                                               std::string_view coordinator_dc,
                                               const std::vector<std::string>& dcs,
                                               const Replication& replication) {
  Layout layout;
  NodeIds replicas;
  NodeIds down_pending;
  for (std::size_t dc = 0; dc < dcs.size(); ++dc) {
    for (int i = 0; i < std::abs(replica_counts[dc]); ++i) {
      NodeIds& group = replica_counts[dc] > 0 ? replicas : down_pending;
      group.push_back(layout.size());
      layout.push_back({.dc = dcs[dc]});
    }
  }
  ReplicaRequirement quotas =
      make_requirement(level, coordinator_dc, layout, replication, replicas, down_pending);
  for (ReplicaQuota& quota : quotas) {
    std::erase_if(quota.nodes, [&](NodeId node) { return contains(down_pending, node); });
  }
  return quotas;
}

std::vector<Outage> list_single_outages(const Ownership& ownership,
                                        const RingAvailabilityState& condition) {
  const Layout& layout = ownership.get_layout();
  const Layout& future_layout = condition.future ? condition.future->get_layout() : layout;
  NodeIds members = list_all_nodes(layout);
  std::erase_if(members, [&](NodeId node) {
    return layout[node].tokens.empty() && future_layout[node].tokens.empty();
  });
  const std::vector<bool> is_down = mark_nodes(condition.down, layout.size());
  const auto count_coordinators = [&](const NodeIds& nodes) {
    return std::ranges::count_if(
        nodes, [&](NodeId node) { return !is_down[node] && !layout[node].tokens.empty(); });
  };
  const auto coordinator_count = count_coordinators(members);

  const std::vector<NodeLocation> locations = index_node_locations(layout);
  const auto groups = group_segments_by_counts(ownership, condition);
  std::vector<Outage> all;
  for (const auto& [name, scope] : scopes) {
    std::vector<Outage> outages;
    std::map<std::size_t, std::size_t> indexes_by_unit;
    std::vector<std::size_t> outage_indexes(layout.size());
    for (const NodeId node : members) {
      const std::array<std::size_t, 3> units{node, locations[node].rack, locations[node].dc};
      const auto [entry, is_new] =
          indexes_by_unit.try_emplace(units.at(static_cast<std::size_t>(scope)), outages.size());
      if (is_new) outages.push_back({.scope = scope});
      outage_indexes[node] = entry->second;
      outages[entry->second].nodes.push_back(node);
    }
    for (const auto& [replica_counts, segments] : groups) {
      add_remaining_coverage(replica_counts, segments, locations, outage_indexes, outages);
    }
    for (Outage& outage : outages) {
      outage.leaves_no_node = count_coordinators(outage.nodes) == coordinator_count;
      all.push_back(std::move(outage));
    }
  }
  return all;
}

AvailabilityCalculator::AvailabilityCalculator(const Ownership& ownership, const NodeIds& down)
    : ownership_(ownership), dcs_(list_datacenters(ownership.get_layout())), client_dcs_(dcs_) {
  const std::vector<bool> is_down = mark_nodes(down, ownership.get_layout().size());
  const auto is_live_replica = [&](NodeId node) {
    return !is_down[node] && ownership.get_owned_fraction(node) > 0;
  };
  std::erase_if(client_dcs_, [&](const std::string& dc) {
    return std::ranges::none_of(list_nodes_in_dc(ownership.get_layout(), dc), is_live_replica);
  });
}

bool AvailabilityCalculator::can_meet_level(const ReplicaCountsByDc& replica_counts,
                                            ConsistencyLevel level,
                                            std::string_view coordinator_dc) const {
  const std::string dc(is_local(level) ? coordinator_dc : "");
  if (const auto cached = cache_.find(std::tie(level, dc, replica_counts));
      cached != cache_.end()) {
    return cached->second;
  }
  const bool result = std::ranges::all_of(
      make_requirement_for_counts(replica_counts, level, dc, dcs_, ownership_.get_replication()),
      [](const ReplicaQuota& quota) { return std::ssize(quota.nodes) >= quota.required_count; });
  cache_.emplace(std::tuple(level, dc, replica_counts), result);
  return result;
}

double AvailabilityCalculator::compute_unavailable_fraction(const RingCoverage& remaining,
                                                            ConsistencyLevel level,
                                                            std::string_view coordinator_dc) const {
  double unavailable = 0;
  double available = 0;
  for (const auto& [replica_counts, fraction] : remaining) {
    if (can_meet_level(replica_counts, level, coordinator_dc)) {
      available += fraction;
    } else {
      unavailable += fraction;
    }
  }
  return unavailable == 0 ? 0 : unavailable / (unavailable + available);
}

double AvailabilityCalculator::compute_unavailable_fraction(const RingCoverage& remaining,
                                                            ConsistencyLevel level) const {
  double max_fraction = client_dcs_.empty() ? 1 : 0;
  for (const std::string& dc : client_dcs_)
    max_fraction = std::max(max_fraction, compute_unavailable_fraction(remaining, level, dc));
  return max_fraction;
}

double AvailabilityCalculator::compute_unavailable_fraction(const Outage& outage,
                                                            ConsistencyLevel level) const {
  if (outage.leaves_no_node) return 1;
  const std::string& outage_dc = ownership_.get_layout()[outage.nodes.front()].dc;
  const bool has_clients = contains(client_dcs_, outage_dc);
  if (!is_local(level) || (outage.scope != OutageScope::dc && has_clients)) {
    return compute_unavailable_fraction(outage.remaining, level, outage_dc);
  }
  double max_fraction = -1;
  for (const std::string& dc : client_dcs_) {
    if (dc != outage_dc)
      max_fraction =
          std::max(max_fraction, compute_unavailable_fraction(outage.remaining, level, dc));
  }
  return max_fraction < 0 ? 1 : max_fraction;
}

}  // namespace faultline
