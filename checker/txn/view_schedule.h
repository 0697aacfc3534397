#pragma once

#include "checker/txn/schedule.h"

namespace faultline::txn {

// find_schedule for consistent view. Searches for a commit order, and with it an order of each
// key's versions, in which no transaction depends on a write that replaced a version that it read.
// `graph` must have no cycle of write-write and write-read edges.
ScheduleResult find_view_schedule(const TransactionHistory& history,
                                  const HistoryObservations& observations,
                                  const DependencyGraph& graph, const WitnessFormatter& formatter,
                                  const Budget& budget);

}  // namespace faultline::txn
