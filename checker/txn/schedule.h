#pragma once

#include <vector>

#include "checker/txn/observations.h"

namespace faultline::txn {

struct ScheduleResult {
  Verdict verdict = Verdict::valid;  // unknown if the budget ran out
  // If invalid: some blocked transactions of the longest attempt.
  std::vector<std::uint32_t> blocked;
};

// Where reads leave the order of a key's writes open, a graph without cycles proves nothing: every
// way to settle that order might close one. This looks for an actual schedule, in which each
// transaction takes a snapshot and commits, and each read finds its version.
ScheduleResult find_schedule(const TransactionHistory& history,
                             const HistoryObservations& observations, const DependencyGraph& graph,
                             const IsolationLevel& level, const WitnessFormatter& formatter,
                             const Budget& budget);

}  // namespace faultline::txn
