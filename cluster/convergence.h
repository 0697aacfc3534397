#pragma once

#include <vector>

#include "cluster/target.h"

namespace faultline {

// Whether `rules` let any gossip message through in this direction.
bool is_gossip_allowed(const std::vector<LinkRule>& rules, NodeId from, NodeId to);

// Polls until each running node sees as up the nodes that it can exchange gossip with under
// `rules`, and as down the dead nodes, the `paused` nodes and those whose gossip cannot reach it.
// Either state is accepted for a peer whose gossip arrives only one way or only indirectly. After
// `timeout`, fails with a node and its outdated view.
void wait_for_gossip_convergence(Target& target, const std::vector<LinkRule>& rules,
                                 Duration timeout, StatusCallback done, const NodeIds& paused = {});

// Polls until the running nodes, except `partitioned_nodes`, have the same schema version.
void wait_for_schema_agreement(Target& target, Duration timeout, StatusCallback done,
                               const NodeIds& partitioned_nodes = {});

// Polls until the running nodes, except `partitioned_nodes`, see the ring of the target's layout,
// with no node joining or leaving.
void wait_for_ring_convergence(Target& target, Duration timeout, StatusCallback done,
                               const NodeIds& partitioned_nodes = {});

// Polls until no running node holds a hint or a batch to replay.
void wait_for_pending_replay(Target& target, Duration timeout, StatusCallback done);

}  // namespace faultline
