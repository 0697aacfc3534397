#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "history/operation.h"
#include "nemesis/fault_operation.h"

namespace faultline {

// Long enough for failure detection, and for the replay of stored hints.
inline constexpr Duration hint_replay_time = 30s;

// A client operation or a fault operation, with its timing.
struct SequenceStep {
  std::optional<PendingOperation> call;    // nullopt for a fault
  std::optional<NodeIds> reachable_nodes;  // the `reach` of `call`
  FaultOperation fault;
  // Whether `fault` is the repair that replica reads verify. It runs after the recovery.
  bool is_final_repair = false;

  // A concurrent step starts `delay` after the previous step started. Any other step starts `delay`
  // after all earlier steps have completed.
  bool is_concurrent = false;
  Duration delay = 0s;
};

inline bool is_link_fault(const SequenceStep& step) {
  return !step.call && (std::holds_alternative<LinkOperation>(step.fault) ||
                        std::holds_alternative<HealOperation>(step.fault));
}

inline bool is_after_recovery(const SequenceStep& step) {
  return step.call ? step.call->op.is_final : step.is_final_repair;
}

// Every subsequence is valid: a step that does not apply, such as starting a running node, is
// skipped.
using Sequence = std::vector<SequenceStep>;

// Replaces the timestamps of writes by consecutive numbers in the same order. A `cas` that expects
// a value that no earlier step writes gets the latest written value instead, and so does every
// later `cas` that expects the same value.
Sequence normalize_sequence(Sequence sequence);

}  // namespace faultline
