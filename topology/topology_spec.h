#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/node.h"
#include "topology/replication.h"

namespace faultline {

// The value of `--topology`: the node count of each rack of each datacenter.
struct TopologySpec {
  struct Datacenter {
    std::string name;
    std::vector<int> rack_sizes;

    bool operator==(const Datacenter&) const = default;
  };

  std::vector<Datacenter> datacenters;

  bool operator==(const TopologySpec&) const = default;
};

// Returns a topology with one rack in each datacenter: `{{"eu", 3}, {"us", 3}}`.
TopologySpec make_topology_spec(const std::vector<std::pair<std::string, int>>& node_counts);
// These throw InputError.
TopologySpec parse_topology_spec(std::string_view text);
Layout make_layout(const TopologySpec& topology, int tokens_per_node = 1);
std::string format_topology_spec(const TopologySpec& topology);

// The value of `--rf`.
struct ReplicationFactors {
  int uniform = 0;  // of every datacenter, if `per_dc` is empty
  std::vector<std::pair<std::string, int>> per_dc;

  bool operator==(const ReplicationFactors&) const = default;
};

// These throw InputError; `make_replication` for a datacenter that is absent or has too few nodes.
ReplicationFactors parse_replication_factors(std::string_view text);
Replication make_replication(const ReplicationFactors& factors, const Layout& layout);
ReplicationFactors get_replication_factors(const Replication& replication);
std::string format_replication_factors(const ReplicationFactors& factors);

}  // namespace faultline
