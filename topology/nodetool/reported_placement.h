#pragma once

#include <optional>

#include "topology/nodetool/output.h"
#include "topology/replication.h"

namespace faultline {

// Checks the Owns column, or the replicas that `nodetool describering` lists, against the ring.
// Returns the replication that explains them, trying `specified` first, or nothing if the output
// reports neither. Adds notes to the ring, and marks a joining node that replaces another as down.
//
// Throws InputError, naming a line, if no replication explains them. Without tokens, missing rows
// look like a lower replication factor, so `specified` must then be the one that explains them.
std::optional<Replication> verify_reported_placement(NodetoolOutput& output,
                                                     const std::optional<Replication>& specified);

}  // namespace faultline
