#pragma once

#include <functional>

#include "checker/txn/isolation.h"

namespace faultline::txn {

// Where a transaction writes History::initial_value, a read of that value may have returned either
// the initial state or the write. This calls `check_resolved` with assignments of such reads to
// versions. The result is valid if one assignment is valid, invalid if none can be, and unknown if
// there are too many to try.
CheckResult resolve_initial_reads(
    const TransactionHistory& history,
    const std::function<CheckResult(const TransactionHistory&)>& check_resolved);

}  // namespace faultline::txn
