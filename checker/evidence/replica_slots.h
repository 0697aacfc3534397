#pragma once

#include <optional>
#include <vector>

#include "checker/evidence/rings.h"
#include "topology/quorum.h"

namespace faultline {

// The index of one replica of a range. It has `NodeId`'s type, so that quorum arithmetic applies.
using Slot = NodeId;

// A ring change that gave a slot to another node, or created or dropped it.
struct SlotMove {
  const RingChange* change;
  Slot slot;
  std::optional<NodeId> source;
  std::optional<NodeId> destination;
  // Whether the change succeeded, and `destination` surely streamed from `source`.
  bool is_streamed;
};

// The replica slots of one token's range over an entire run. A range movement transfers a slot from
// one node to another, so the holders of a write can be stated once, as slots, for every ring.
class ReplicaSlots {
 public:
  ReplicaSlots(const RingHistory& rings, Token token);

  const std::vector<SlotMove>& get_moves() const { return moves_; }
  // The slots that exist in `ring`.
  std::vector<Slot> get_slots(std::size_t ring) const;
  // The requirement of `level` through `coordinator` in `ring`, with slots instead of nodes.
  ReplicaRequirement compute_requirement(ConsistencyLevel level, NodeId coordinator,
                                         std::size_t ring) const;
  // The nodes that have `slots` in `ring`.
  NodeIds get_nodes(const std::vector<Slot>& slots, std::size_t ring) const;
  // The slots that `node` may have had, as a full or a pending replica, in [from, to].
  std::vector<Slot> find_slots(NodeId node, Time from, Time to) const;

 private:
  const RingHistory& rings_;
  Token token_;
  std::vector<std::vector<std::optional<NodeId>>> nodes_;  // by ring, then by slot
  std::vector<SlotMove> moves_;                            // in the order they began
};

}  // namespace faultline
