#pragma once

#include "server/kv/node_context.h"

namespace faultline::kv {

// Ensures that `node` durably stores `stored_objects` as their primary. Sends their digests first,
// and then only the requested objects, as `verb`: a hint or a stream. Fails unless `node` agrees
// that it is their primary, so two nodes can never both erase an object after handing it to each
// other.
void transfer_objects(NodeContext& node_context, Address node, internode::Verb verb,
                      const std::vector<StoredObject>& stored_objects, const StatusCallback& done);

void register_transfer_handlers(NodeContext& node_context);

}  // namespace faultline::kv
