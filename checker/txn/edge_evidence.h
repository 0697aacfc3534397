#pragma once

#include <vector>

#include "checker/txn/observations.h"

namespace faultline::txn {

// The steps outside `cycle` that its proof needs: those that show the order of two writes, or that
// a timed-out transaction committed. At most one for each transaction.
std::vector<std::uint32_t> find_edge_evidence(const TransactionHistory& history,
                                              const HistoryObservations& observations,
                                              const WitnessFormatter& formatter,
                                              const Cycle& cycle);

}  // namespace faultline::txn
