#pragma once

#include "server/kv/node_context.h"
#include "server/lazy_periodic_task.h"

namespace faultline::kv {

// Transfers objects to their primaries, and erases each after confirmation. It covers objects
// stored as a fallback, and keys that a ring change has moved to other nodes.
class HandoffManager {
 public:
  explicit HandoffManager(NodeContext& node_context);

  // Call when an object may need a handoff.
  void schedule_handoff();

  // True until a scan of all objects finds none that needs a handoff.
  bool is_pending() const { return is_pending_; }

 private:
  struct PendingHandoff {
    StoredObject stored_object;
    std::vector<Address> new_owners;
  };

  std::vector<Address> get_new_owners(Address primary, const ObjectKey& name) const;
  void run_handoff();

  NodeContext& node_context_;
  server::LazyPeriodicTask handoff_task_;
  bool is_pending_ = false;
  bool is_running_ = false;
};

}  // namespace faultline::kv
