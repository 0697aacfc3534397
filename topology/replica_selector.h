#pragma once

#include <span>
#include <vector>

#include "base/node.h"
#include "topology/replication.h"

namespace faultline {

// A node's datacenter and rack as indexes, assigned in node order. Racks of different datacenters
// have different indexes.
struct NodeLocation {
  std::size_t dc = 0;
  std::size_t rack = 0;
};

std::vector<NodeLocation> index_node_locations(const Layout& layout);

// Selects replicas from a clockwise sequence of token owners, as NetworkTopologyStrategy does.
// SimpleStrategy is the case of one datacenter with one rack. `layout` must not be empty.
class ReplicaSelector {
 public:
  ReplicaSelector(const Layout& layout, const Replication& replication);

  NodeIds select_replicas(std::span<const NodeId> walk);
  // Updates `selected` from the replicas of one range to those of the previous range, whose token
  // belongs to `owner`. The result never needs a node that the previous selection skipped.
  void prepend_owner(NodeId owner, NodeIds& selected);

 private:
  struct DatacenterCapacity {
    int replica_count = 0;
    int rack_count = 0;
  };

  void filter_replicas(NodeIds& walk);

  std::vector<NodeLocation> locations_;
  std::vector<DatacenterCapacity> capacities_;  // by datacenter
  std::vector<DatacenterCapacity> remaining_capacities_;
  std::size_t round_ = 0;
  std::vector<std::size_t> node_selection_rounds_;  // the last `round_` that selected it
  std::vector<std::size_t> rack_selection_rounds_;
};

}  // namespace faultline
