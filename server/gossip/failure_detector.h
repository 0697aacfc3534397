#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/node.h"
#include "base/time.h"

namespace faultline::server {

// Cassandra's phi accrual failure detector: a peer is suspected once the time since its last
// heartbeat is long relative to the mean interval between its heartbeats.
class FailureDetector {
 public:
  FailureDetector(double threshold, Time now) : threshold_(threshold), last_round_(now) {}

  void record_heartbeat(NodeId peer, Time now);
  // Sets the last arrival of `peer` to `now`, after a sign of liveness other than a heartbeat.
  void reset_last_arrival(NodeId peer, Time now);
  void remove_peer(NodeId peer);

  // Call once per gossip round. Returns false shortly after this node was paused, when missing
  // heartbeats do not imply peer failures.
  bool begin_round(Time now);
  bool is_suspected(NodeId peer, Time now) const;

 private:
  struct ArrivalWindow {
    std::optional<Time> last;
    std::vector<Duration> intervals;  // a circular buffer once it is full
    std::size_t oldest_index = 0;
    Duration sum{};
  };

  double threshold_;
  std::vector<ArrivalWindow> arrivals_;
  Time last_round_;
  Time suspended_until_{};
};

}  // namespace faultline::server
