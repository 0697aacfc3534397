#pragma once

#include <map>
#include <optional>

#include "nemesis/fault_injector.h"

namespace faultline {

// Fits a run's operations to a replay from which other faults were removed. There a node may be in
// another state, may never have joined, or may have joined under a lower ID.
class FaultAdapter {
 public:
  explicit FaultAdapter(FaultInjector& injector);

  // Returns the replay's ID of the run's `node`, or nullopt if the replay has no such node.
  std::optional<NodeId> translate_node(NodeId node) const;
  NodeIds translate_nodes(const NodeIds& nodes) const;

  // Returns `operation` for the nodes that it can affect now, or nullopt if there are none. The
  // caller must apply the result.
  std::optional<FaultOperation> adapt_operation(FaultOperation operation);

 private:
  // Each returns whether the operation still has an effect.
  bool adapt_in_place(LinkOperation& operation) const;
  bool adapt_in_place(HealOperation& operation) const;
  bool adapt_in_place(JoinOperation& operation);
  bool adapt_in_place(LeaveOperation& operation) const;
  template <class NodeOperation>
  bool adapt_in_place(NodeOperation& operation) const;

  bool is_applicable(const ProcessOperation& operation, NodeId node) const;

  FaultInjector& injector_;
  std::map<NodeId, NodeId> replay_ids_;  // by ID in the run
};

}  // namespace faultline
