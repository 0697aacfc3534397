#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <vector>

#include "base/consistency_level.h"
#include "server/context.h"
#include "server/data/read.h"
#include "server/messaging/members.h"
#include "topology/placement.h"
#include "topology/quorum.h"

namespace faultline::server {

// The replicas of one token, up or down, and what a consistency level requires of them.
struct ReplicaPlan {
  ConsistencyLevel level = ConsistencyLevel::one;
  NodeIds replicas;               // nearest first, then the pending ones
  std::size_t pending_count = 0;  // the pending replicas at the end of `replicas`
  ReplicaRequirement requirement;
};
using ReplicaPlanPtr = std::shared_ptr<const ReplicaPlan>;

// This node's view of the ring.
class TokenMetadata {
 public:
  TokenMetadata(const ServerContext& context, const MemberTable& members)
      : context_(context), members_(members) {}

  // Call when a member's status or `node_info` has changed. Invalidates all returned references.
  void rebuild_layout();

  // Members that do not own their tokens yet have none in this layout.
  const Layout& get_layout() const { return layout_; }
  const Placement& get_placement(const Replication& replication);

  ReplicaPlanPtr get_read_plan(const Replication& replication, Token token, ConsistencyLevel level);
  // Includes the pending replicas of `token`, which result from joining and leaving nodes.
  ReplicaPlanPtr get_write_plan(const Replication& replication, Token token,
                                ConsistencyLevel level);

  // Whether this node is about to become a replica of a range that it does not own yet.
  bool has_pending_ranges(const Replication& replication);

  // Returns `nodes` stably sorted: this node, then its rack, then its datacenter, then the rest.
  NodeIds sort_by_proximity(std::span<const NodeId> nodes) const;

 private:
  struct KeyspacePlacement {
    Replication replication;
    Placement current;
    std::vector<Placement> futures;     // after the leaving nodes, then with each joining node
    std::vector<ReplicaPlanPtr> plans;  // without pending replicas, by range and level
  };

  KeyspacePlacement& get_keyspace_placement(const Replication& replication);
  ReplicaPlanPtr get_cached_plan(KeyspacePlacement& view, Token token,
                                 ConsistencyLevel level) const;
  ReplicaPlanPtr make_plan(const KeyspacePlacement& view, Token token, ConsistencyLevel level,
                           const NodeIds& pending) const;

  const ServerContext& context_;
  const MemberTable& members_;
  Layout layout_;
  std::vector<std::unique_ptr<KeyspacePlacement>> views_;
};

// Returns one span, or two if `range` wraps around the ring.
std::vector<TokenSpan> to_token_spans(TokenRange range);

}  // namespace faultline::server
