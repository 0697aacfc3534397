#pragma once

#include <string_view>

#include "topology/ring/ring.h"

namespace faultline {

// Both functions set each node's datacenter and rack as the snitch would, or throw InputError.

// PropertyFileSnitch, from the text of a cassandra-topology.properties called `file`.
void locate_by_properties(Ring& ring, std::string_view text, std::string_view file);
// RackInferringSnitch: an address's second byte is its datacenter, and the third its rack.
void infer_node_locations(Ring& ring);

}  // namespace faultline
