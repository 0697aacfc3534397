#pragma once

#include <string>
#include <vector>

#include "checker/causes.h"
#include "checker/evidence/server_behavior.h"
#include "history/history.h"

namespace faultline {

// An event in which a node may have lost data that it had acknowledged.
struct NodeLoss {
  NodeId node;
  const NemesisOperation* action;  // a kill, power loss, wipe or replacement
  Time exposed_from;               // what the node applied from then on was at risk

  // Whether the node lost all of its data, synced or not.
  bool is_total() const { return exposed_from == Time::min(); }
  const Cause* get_cause() const {
    return is_total() ? &cause::replica_lost : &cause::unsynced_commit_log;
  }
};

// "n1 was wiped at 12.5 s", for a witness.
std::string format_loss(const NodeLoss& loss);

// A node applied a mutation at some time in [from, to], and was queried for it by `until`.
struct RetentionSpan {
  Time from;
  Time to;
  Time until;
};

// All losses of a history, under the given windows.
class NodeLosses {
 public:
  NodeLosses(const History& history, const LossWindows& windows);

  // The losses that can have removed a mutation applied in `span`, sorted by start time.
  std::vector<const NodeLoss*> find(const RetentionSpan& span) const;

 private:
  std::vector<NodeLoss> losses_;    // in the order they began
  std::vector<Time> latest_ended_;  // the prefix maximum of the end times in `losses_`
};

}  // namespace faultline
