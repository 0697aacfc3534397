#pragma once

#include "server/messaging/members.h"
#include "server/storage/store.h"

// Persists the state of this node and its peers across restarts.
namespace faultline::server {

// Returns whether `store` has an entry for this node.
bool load_members(const Store& store, MemberTable& members);
// `done` may be empty.
void save_member(Store& store, const Member& member, StatusCallback done);

}  // namespace faultline::server
