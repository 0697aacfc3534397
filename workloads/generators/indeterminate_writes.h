#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "workloads/generator.h"

namespace faultline {

// Tracks indeterminate writes, which may be on a minority of replicas. Only these can cause
// non-monotonic reads at overlapping consistency levels, and only just after the first read that
// observes one. So each is read back through its own coordinator when all nodes respond, and once
// observed, immediately through other coordinators.
class IndeterminateWriteTracker {
 public:
  void observe_operation(const WorkerSession& session, const PendingOperation& pending);

  // Whether the latest request to the session's coordinator timed out waiting for replicas, so that
  // a write through it is likely to be indeterminate.
  bool has_timed_out(const WorkerSession& session) const;
  // The key that the session should read next, if there is one.
  std::optional<Key> take_read(const WorkerSession& session);
  // Whether `key` has an indeterminate write that was not yet read back through its coordinator.
  bool is_read_back_pending(Key key) const;

 private:
  struct TrackedWrite {
    Key key = 0;
    std::int64_t value = 0;
    NodeId coordinator = 0;
    bool is_read_back = false;
  };
  struct ConfirmationRead {
    Key key = 0;
    NodeId first_reader = 0;  // the coordinator through which the write was seen
    int remaining_reads = 0;
  };
  enum class CoordinatorState : std::uint8_t { responding, timing_out, rejecting };

  CoordinatorState get_state(NodeId node) const;

  std::deque<TrackedWrite> unseen_writes_;
  std::deque<ConfirmationRead> confirmations_;
  std::vector<CoordinatorState> node_states_;
  NodeIds session_nodes_;  // a node that has left the ring has no session, and its state is stale
};

}  // namespace faultline
