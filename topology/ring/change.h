#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/random.h"
#include "topology/replication.h"
#include "topology/ring/ring.h"

namespace faultline {

// Planned changes to a ring. Existing nodes keep their indexes. Both functions throw InputError.

// Adds a node for each of `descriptions`, in order. Each is as `--add` takes it:
// `10.0.0.9,dc=eu,rack=c,tokens=random`, with every part optional. The rack defaults to the
// datacenter's smallest, and the tokens to as many as its nodes have, allocated for balance.
void add_nodes(Ring& ring, const std::vector<std::string>& descriptions,
               const Replication& replication, Random& random);

void remove_node(Ring& ring, std::string_view address);

}  // namespace faultline
