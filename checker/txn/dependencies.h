#pragma once

#include "checker/txn/observations.h"

namespace faultline::txn {

// The orderings among committed transactions that the observations force, at this level.
DependencyGraph infer_dependencies(const TransactionHistory& history,
                                   const HistoryObservations& observations,
                                   const IsolationLevel& level, const WitnessFormatter& formatter);

}  // namespace faultline::txn
