#pragma once

#include <string>
#include <vector>

#include "topology/ring/ownership.h"

namespace faultline {

// A problem with a keyspace's placement on a ring.
struct RingFinding {
  std::string name;  // `uneven-racks`
  std::string text;
  std::string remedy;
};

// Returns the fraction that `node` owns. With synthetic tokens, the Owns column is more exact than
// `ownership`.
double get_node_ownership(const Ring& ring, const Ownership& ownership, NodeId node);

// One finding each for the nodes that are down, joining, leaving and moving.
std::vector<RingFinding> find_abnormal_nodes(const Ring& ring);
// Returns the findings of `find_abnormal_nodes`, and those about the keyspace's placement.
std::vector<RingFinding> analyze_ring(const Ring& ring, const Ownership& ownership);

}  // namespace faultline
