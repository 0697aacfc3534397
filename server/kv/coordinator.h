#pragma once

#include "server/kv/node_context.h"

// Server-side coordination of client requests. Both functions may call `on_reply` synchronously.
namespace faultline::kv {

void coordinate_get(NodeContext& node_context, const ClientRequest& request, ReplyHandler on_reply);

// Only a replica can assign the write's dot, so any other node forwards `request`, at most once.
// Throws MalformedBytesError if `request.context` is not a valid version vector.
void coordinate_put(NodeContext& node_context, const ClientRequest& request, bool is_forwarded,
                    const ReplyHandler& on_reply);

}  // namespace faultline::kv
