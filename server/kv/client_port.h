#pragma once

#include "server/kv/node_context.h"

namespace faultline::kv {

// Serves client requests until the result is destroyed. Throws HarnessError if `endpoint` cannot be
// bound.
std::unique_ptr<Listener> serve_clients(NodeContext& node_context, const Endpoint& endpoint,
                                        Task on_buckets_changed);

}  // namespace faultline::kv
