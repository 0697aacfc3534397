#include "topology/ring/findings.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "base/names.h"
#include "base/text.h"
#include "topology/layout.h"
#include "topology/replica_selector.h"

namespace faultline {
namespace {

// A node is hot if its ownership exceeds the mean of its datacenter by this factor.
constexpr double hot_ratio = 1.25;

std::string join_truncated(std::vector<std::string> parts) {
  constexpr std::size_t max_shown = 8;
  if (const std::size_t count = parts.size(); count > max_shown) {
    parts.resize(max_shown);
    parts.push_back(fmt::format("and {} more", count - max_shown));
  }
  return join_text(parts, ", ");
}

struct DatacenterSummary {
  NodeIds nodes;
  std::map<std::string, std::size_t> rack_sizes;
  double same_rack_fraction = 0;  // of the ring, with two replicas in one rack
};

class RingAnalyzer {
 public:
  RingAnalyzer(const Ring& ring, const Ownership& ownership)
      : ring_(ring), ownership_(ownership), replication_(ownership.get_replication()) {
    for (const NodeId node : list_all_nodes(ownership.get_layout())) {
      if (!ring.nodes[node].has_ranges()) continue;
      DatacenterSummary& dc = dcs_[ring.nodes[node].dc];
      dc.nodes.push_back(node);
      ++dc.rack_sizes[ring.nodes[node].rack];
    }
    measure_rack_sharing();
  }

  std::vector<RingFinding> collect_findings() && {
    const bool by_dc = replication_.strategy == ReplicationStrategy::network_topology;
    findings_ = find_abnormal_nodes(ring_);
    if (by_dc) {
      check_datacenter_factors();
    } else {
      check_global_factor();
    }
    for (const auto& [name, dc] : dcs_) {
      if (by_dc && replication_.get_dc_factor(name) == 0) continue;
      if (by_dc) check_rack_sizes(name, dc);
      check_rack_sharing(name, dc);
      if (is_hash_partitioner(ring_.partitioner)) check_load(name, dc);
    }
    return std::move(findings_);
  }

 private:
  void measure_rack_sharing() {
    const std::vector<NodeLocation> locations = index_node_locations(ownership_.get_layout());
    std::vector<std::size_t> last_range_by_rack(locations.size(), SIZE_MAX);
    std::vector<std::size_t> last_range_by_dc(locations.size(), SIZE_MAX);
    std::vector<double> same_rack_fractions(locations.size());
    for (std::size_t range = 0; range < ownership_.get_range_count(); ++range) {
      for (const NodeId node : ownership_.get_replicas(range)) {
        const auto [dc, rack] = locations[node];
        const bool is_rack_repeated = last_range_by_rack[rack] == range;
        last_range_by_rack[rack] = range;
        if (is_rack_repeated && last_range_by_dc[dc] != range) {
          last_range_by_dc[dc] = range;
          same_rack_fractions[dc] += ownership_.get_range_fraction(range);
        }
      }
    }
    for (auto& [name, dc] : dcs_)
      dc.same_rack_fraction = same_rack_fractions[locations[dc.nodes.front()].dc];
  }

  void check_datacenter_factors() {
    std::vector<std::string> names;
    for (const auto& [name, dc] : dcs_) names.push_back(name);
    for (const auto& [name, factor] : replication_.per_dc) {
      if (const auto dc = dcs_.find(name); dc != dcs_.end()) {
        check_node_count(name, factor, dc->second.nodes.size());
        continue;
      }
      const auto suggestion = find_nearest_name(name, names);
      add_finding(
          "unknown-datacenter",
          fmt::format("No node is in datacenter '{}', so nothing is stored there{}", name,
                      suggestion ? fmt::format("; did you mean '{}'?", *suggestion) : "."),
          fmt::format("Names are case-sensitive, and the ring has {}. Alter the keyspace, then run "
                      "a full repair.",
                      join_text(names, ", ")));
    }
  }

  void check_global_factor() {
    std::size_t node_count = 0;
    std::size_t rack_count = 0;
    for (const auto& [name, dc] : dcs_) {
      node_count += dc.nodes.size();
      rack_count += dc.rack_sizes.size();
    }
    check_node_count("The ring", replication_.factor, node_count);
    if (replication_.strategy != ReplicationStrategy::simple || rack_count == 1) return;
    add_finding(
        "simple-strategy",
        dcs_.size() > 1
            ? fmt::format("SimpleStrategy ignores the ring's {} datacenters and {} racks, so a key "
                          "may have too few replicas near its clients, or all in one rack.",
                          dcs_.size(), rack_count)
            : fmt::format("SimpleStrategy ignores the ring's {} racks, so a key's replicas may "
                          "fail together.",
                          rack_count),
        "Alter the keyspace to NetworkTopologyStrategy, then run a full repair.");
  }

  void check_node_count(std::string_view scope_name, int factor, std::size_t node_count) {
    if (std::cmp_less_equal(factor, node_count)) return;
    add_finding(
        "rf-above-node-count",
        fmt::format(
            "{} has {} for RF {}. Consistency levels assume all {} replicas, so ALL always fails.",
            scope_name, format_count(node_count, "node"), factor, factor),
        fmt::format("Add {}, or lower the RF.", format_count(factor - node_count, "node")));
  }

  // A datacenter with one rack does not use rack awareness. It balances well, and has no finding.
  void check_rack_sizes(const std::string& name, const DatacenterSummary& dc) {
    const std::size_t rack_count = dc.rack_sizes.size();
    const int factor = replication_.get_dc_factor(name);
    if (rack_count > 1 && std::cmp_less(rack_count, factor)) {
      add_finding("fewer-racks-than-rf",
                  fmt::format("{} has {} racks for RF {}.", name, rack_count, factor),
                  fmt::format("Spread its nodes evenly over {} racks.", factor));
    }
    std::size_t largest = 0;
    for (const auto& [rack, size] : dc.rack_sizes) largest = std::max(largest, size);
    std::vector<std::string> sizes;
    std::vector<std::string> additions;
    for (const auto& [rack, size] : dc.rack_sizes) {
      sizes.push_back(fmt::format("{} has {}", rack, format_count(size, "node")));
      if (size < largest)
        additions.push_back(fmt::format("{} to {}", format_count(largest - size, "node"), rack));
    }
    if (additions.empty()) return;
    add_finding("uneven-racks",
                fmt::format("The racks of {} differ in size: {}.", name, join_truncated(sizes)),
                fmt::format("Add {}.", join_truncated(additions)));
  }

  void check_rack_sharing(const std::string& name, const DatacenterSummary& dc) {
    if (dc.rack_sizes.size() == 1 || dc.same_rack_fraction == 0) return;
    add_finding(
        "replicas-share-rack",
        fmt::format(
            "In {}, {} of the data has two replicas in one rack, so a rack outage loses both.",
            name, format_percent(dc.same_rack_fraction)),
        "Use NetworkTopologyStrategy, with at least as many racks as replicas.");
  }

  void check_load(const std::string& name, const DatacenterSummary& dc) {
    const bool has_owns_column = ring_.nodes[dc.nodes.front()].reported_ownership.has_value();
    if (ring_.token_source == TokenSource::synthetic && !has_owns_column) return;
    const auto get_ownership = [&](NodeId node) {
      return get_node_ownership(ring_, ownership_, node);
    };
    double mean = 0;
    for (const NodeId node : dc.nodes)
      mean += get_ownership(node) / static_cast<double>(dc.nodes.size());
    NodeIds hot = dc.nodes;
    std::erase_if(hot, [&](NodeId node) { return get_ownership(node) <= hot_ratio * mean + 1e-9; });
    if (hot.empty()) return;
    std::ranges::stable_sort(hot, std::greater{}, get_ownership);
    std::vector<std::string> parts;
    for (const NodeId node : hot) {
      parts.push_back(fmt::format("{} owns {}", ring_.nodes[node].address,
                                  format_percent(get_ownership(node))));
    }
    add_finding("hot-node",
                fmt::format("{}, where the mean in {} is {}.", join_truncated(parts), name,
                            format_percent(mean)),
                "Give new nodes tokens that are allocated for balance "
                "(allocate_tokens_for_local_replication_factor), and keep the racks even.");
  }

  void add_finding(std::string name, std::string text, std::string remedy) {
    findings_.push_back({std::move(name), std::move(text), std::move(remedy)});
  }

  const Ring& ring_;
  const Ownership& ownership_;
  const Replication& replication_;
  std::map<std::string, DatacenterSummary> dcs_;
  std::vector<RingFinding> findings_;
};

}  // namespace

std::vector<RingFinding> find_abnormal_nodes(const Ring& ring) {
  std::vector<RingFinding> findings;
  const auto add_finding = [&](auto predicate, std::string_view state, std::string_view consequence,
                               std::string_view remedy) {
    std::vector<std::string> addresses;
    for (const RingNode& node : ring.nodes) {
      if (predicate(node)) addresses.push_back(node.address);
    }
    if (addresses.empty()) return;
    findings.push_back({fmt::format("node-{}", state),
                        fmt::format("{} {} {}. {}", join_truncated(addresses),
                                    addresses.size() == 1 ? "is" : "are", state, consequence),
                        std::string(remedy)});
  };
  add_finding([](const RingNode& node) { return node.is_down(); }, "down",
              "Each outage is counted in addition to that.",
              "Start, replace or remove each such node before stopping any other. Repair one that "
              "was down for longer than max_hint_window.");
  for (const RingNodeState state :
       {RingNodeState::joining, RingNodeState::leaving, RingNodeState::moving}) {
    add_finding([&](const RingNode& node) { return node.state == state; }, get_name(state),
                state == RingNodeState::moving
                    ? "A write needs one more response for each pending replica. The outages omit "
                      "that, as nodetool does not show the new token."
                    : "A write needs one more response for each pending replica, which the outages "
                      "count.",
                "Let the operation finish before stopping a node or changing the ring again.");
  }
  return findings;
}

double get_node_ownership(const Ring& ring, const Ownership& ownership, NodeId node) {
  if (ring.token_source != TokenSource::synthetic) return ownership.get_owned_fraction(node);
  return ring.nodes[node].reported_ownership.value_or(ownership.get_owned_fraction(node));
}

std::vector<RingFinding> analyze_ring(const Ring& ring, const Ownership& ownership) {
  return RingAnalyzer(ring, ownership).collect_findings();
}

}  // namespace faultline
