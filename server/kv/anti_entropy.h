#pragma once

#include "server/kv/node_context.h"

namespace faultline::kv {

// Registers the anti-entropy handlers and, if `anti_entropy` is set, starts periodic comparisons.
void start_anti_entropy(NodeContext& node_context);

// Compares Merkle trees with each peer sequentially. Both sides send the objects that differ.
void repair_with_all_peers(NodeContext& node_context, const StatusCallback& done);

}  // namespace faultline::kv
