#pragma once

#include <map>
#include <vector>

#include "checker/evidence/server_behavior.h"
#include "history/history.h"

namespace faultline {

// The interval in which each injected fault was active, and its effect on messages and disks.
class FaultIntervals {
 public:
  FaultIntervals(const History& history, const ServerBehavior& behavior);

  // The latest time at which a replica can apply a write that was handed to a node by `sent`,
  // hints and batchlog replay aside.
  Time compute_arrival_deadline(Time sent) const;
  // Whether a fault can have kept a message that was sent in [from, to] from its replica.
  bool may_drop_messages(Time from, Time to) const;
  bool has_disk_fault(NodeId node, Time from, Time to) const;
  // Whether the process of `node` was certainly down throughout [from, to].
  bool was_down(NodeId node, Time from, Time to) const;

 private:
  enum class FaultEffect : std::uint8_t {
    delays_links,  // by at most the messages' timeout, if they expire
    stalls_nodes,  // or streams, for as long as it is active
    stalls_disk,   // likewise
    stops_nodes,   // delays nothing
    skews_clocks,  // makes messages expire early or late
  };
  struct FaultInterval {
    FaultEffect effect;
    const NemesisOperation* injection;
    Time ended;
  };

  struct Downtime {
    Time from;
    Time to;
  };

  static FaultEffect classify_fault(std::string_view fault);
  void record_downtime(const NemesisOperation& action);

  const ServerBehavior& behavior_;
  std::vector<FaultInterval> intervals_;               // sorted by start time
  std::map<NodeId, std::vector<Downtime>> downtimes_;  // each sorted by start time
  bool has_clock_skew_ = false;                        // of nodes
};

}  // namespace faultline
