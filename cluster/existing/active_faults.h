#pragma once

#include <deque>
#include <map>
#include <utility>

#include "cluster/existing/recovery_table.h"
#include "cluster/existing/shell.h"
#include "runtime/async.h"

namespace faultline::existing {

// One kind of fault on one node.
struct NodeFault {
  NodeId node = 0;
  const FaultType* type = nullptr;

  bool operator<(const NodeFault& other) const {
    return std::pair(node, type->name) < std::pair(other.node, other.type->name);
  }
};

// Tracks the active faults. Each is added to the recovery table before it is injected, and removed
// after it is reverted (a kill by `ClusterContext::wait_until_started`). The commands for one node
// run sequentially, in request order.
class ActiveFaults {
 public:
  ActiveFaults(ConnectionPool& session, CommandRunner& shell, RecoveryTable& recovery_table)
      : session_(session), shell_(shell), recovery_table_(recovery_table) {}

  // `fault_variables` are the template variables for the fault's command. Replaces an active fault
  // of the same type on that node.
  void inject_fault(const NodeFault& fault, const TemplateVariables& fault_variables,
                    const StatusCallback& done);
  // Also reverts a fault that another process has injected.
  void revert_fault(const NodeFault& fault, const StatusCallback& done);
  // Extends the deadlines of all active faults. Must be called well before they expire.
  void renew_faults();

  bool is_active(const NodeFault& fault) const { return active_.contains(fault); }

  // Returns the faults that may be active: their injection has started and they are not reverted.
  std::vector<NodeFault> list_faults() const;

 private:
  void enqueue_job(NodeId node, const Job& job, const StatusCallback& done);
  FaultScripts make_scripts(NodeId node, TemplateVariables fault_variables) const;
  RecoveryTable::RecoveryEntry make_entry(const NodeFault& fault) const;

  ConnectionPool& session_;
  CommandRunner& shell_;
  RecoveryTable& recovery_table_;
  // The variables are nullopt after a failed revert. Such a fault is not renewed, so it expires.
  std::map<NodeFault, std::optional<TemplateVariables>> active_;
  std::map<NodeId, std::deque<Task>> queues_;  // the front task of each queue is running
};

}  // namespace faultline::existing
