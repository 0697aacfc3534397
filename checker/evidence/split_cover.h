#pragma once

#include <span>
#include <vector>

#include "topology/quorum.h"

namespace faultline {

// A set of nodes that satisfies `quotas` received a write. The nodes in `lost` may still lack it.
struct WriteHolders {
  ReplicaRequirement quotas;
  NodeIds lost;
};

// Whether, for one choice from each list, a read can meet its requirement on nodes of which each
// lacks the first write or the second.
bool can_cover(std::span<const ReplicaRequirement> read_requirement,
               std::span<const WriteHolders> first, std::span<const WriteHolders> second);

}  // namespace faultline
