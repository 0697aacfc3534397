#pragma once

#include "nemesis/fault_injector.h"

namespace faultline {

// Applies `operation`, and records when each member was observed to know of it, which is the
// evidence for `range-movement`. Calls `done` when all members see the change as complete.
void change_ring(FaultInjector& injector, const JoinOperation& operation, StatusCallback done);
void change_ring(FaultInjector& injector, const LeaveOperation& operation, StatusCallback done);

}  // namespace faultline
