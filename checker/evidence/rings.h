#pragma once

#include <span>
#include <vector>

#include "history/history.h"
#include "topology/placement.h"

namespace faultline {

// A join or a decommission, and when each node learned of it.
struct RingChange {
  // One node's view. Each is Time::max() if the node was never observed to get there.
  struct NodeView {
    Time knows_of_move = Time::max();   // it writes to the pending replica from then on
    Time knows_new_ring = Time::max();  // it uses only the new ring from then on
    Time may_know_new_ring{};           // it surely did not before
  };

  const NemesisOperation* action;
  Time streaming_from;          // no range was streamed before
  NodeView slowest;             // the bounds that hold for every node
  std::vector<NodeView> views;  // by node

  // A node that joined later has always used the new ring.
  NodeView get_view(NodeId node) const {
    return node < views.size() ? views[node] : NodeView{Time::min(), Time::min(), Time::min()};
  }
  // Whether some node may have used the old ring and another the new one in [from, to].
  bool overlaps_interval(Time from, Time to) const {
    return action->start_time <= to && slowest.knows_new_ring >= from;
  }
};

// The rings that a run went through. Ring 0 is the first, and change `i` leads to ring `i + 1`.
class RingHistory {
 public:
  RingHistory(const History& history, Duration ring_delay);

  // Every node that there ever was.
  const Layout& get_nodes() const { return nodes_; }
  const Replication& get_replication() const { return replication_; }
  std::span<const RingChange> get_changes() const { return changes_; }

  std::span<const NodeId> get_replicas(Token token, std::size_t ring) const {
    return placements_[ring].get_replicas(token);
  }
  // The ring after the last change that had succeeded at `time`.
  std::size_t get_ring_at(Time time) const;
  // A number that two tokens share only if they have the same replicas in every ring.
  std::size_t get_range_index(Token token) const;

 private:
  void record_views(const NemesisOperation& observation);
  static void complete_views(RingChange& change);

  Layout nodes_;
  Replication replication_;
  std::vector<Placement> placements_;  // by ring
  std::vector<RingChange> changes_;
  std::vector<Token> all_tokens_;  // sorted
};

}  // namespace faultline
