#pragma once

#include <map>
#include <string>
#include <utility>

#include "runtime/async.h"
#include "server/gossip/gossiper.h"
#include "server/repair/streamer.h"

namespace faultline::server {

// How long a node waits for the others to learn of a change before it relies on that. Cassandra's
// default is 30 s; this is what faultline starts real nodes with.
constexpr Duration ring_delay = 3s;

// Streams data when range ownership changes. Each job uses the ring as of the job's start.
class RangeStreamer {
 public:
  RangeStreamer(const ReplicaContext& replica, Gossiper& gossiper, Streamer& streamer);

  // Fetches each range from the replica that loses it, which preserves quorum overlap.
  void fetch_for_join(const StatusCallback& done);
  // For a replacement or a rebuild: each of this node's ranges comes from the nearest live replica,
  // whether or not that one is up to date. `source_dc` is empty for any.
  void fetch_local_ranges(const std::string& source_dc, const StatusCallback& done);
  // Streams each of this node's ranges to its new replica.
  void push_local_ranges(const StatusCallback& done);
  // Removes `dead` from the ring, after the other nodes have fetched its ranges.
  void remove_node(NodeId dead, const StatusCallback& done);

 private:
  // The spans to copy, by peer and table.
  using TransferPlan = std::map<std::pair<NodeId, TableId>, std::vector<TokenSpan>>;
  // One range, and its replicas before and after a change, nearest first.
  struct RangeMovement {
    TableId table;
    TokenRange range;
    NodeIds before;
    NodeIds after;
  };

  std::vector<RangeMovement> compute_movements(const Layout& future) const;
  Layout make_layout_without(NodeId node) const;
  void fetch_ranges_of_dead_node(NodeId dead, const StatusCallback& done);
  static void add_transfer(TransferPlan& transfers, NodeId peer, const RangeMovement& movement);
  using StreamMethod = void (Streamer::*)(NodeId, const StreamRequest&, PeerDownPolicy,
                                          StatusCallback);
  void run_transfers(const TransferPlan& transfers, StreamMethod stream_method,
                     const StatusCallback& done);

  const ReplicaContext& replica_;
  Gossiper& gossiper_;
  Streamer& streamer_;
};

}  // namespace faultline::server
