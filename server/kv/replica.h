#pragma once

#include "server/kv/node_context.h"

namespace faultline::kv {

// Registers the handlers for reads, writes, read repairs and forwarded writes.
void register_replica_handlers(NodeContext& node_context);

}  // namespace faultline::kv
