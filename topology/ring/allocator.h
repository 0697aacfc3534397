#pragma once

#include "base/random.h"
#include "topology/replication.h"
#include "topology/ring/ring.h"

namespace faultline {

// Both functions need a partitioner that hashes keys, and never pick a token that is in use.

// Gives `node`, which has no tokens, `count` uniformly random ones.
void assign_random_tokens(Ring& ring, NodeId node, int count, Random& random);

// Moves the tokens of the nodes in `movable` so that each node's ownership comes closest to its
// fraction of the tokens, at every replication factor from 1 to that of `replication`. Balances the
// ring as it will be once joining and leaving nodes have finished. Under NetworkTopologyStrategy,
// all of `movable` must be in one datacenter.
void balance_tokens(Ring& ring, const Replication& replication, const NodeIds& movable,
                    Random& random);

}  // namespace faultline
