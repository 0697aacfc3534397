#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "checker/txn/isolation.h"

namespace faultline::txn {

// Delta debugging: the indexes of a subset of the transactions that is invalid without the others.
// A subset's reads lose the values that the others wrote. `is_invalid` must stay within the budget
// that it is given. The subset is minimal unless the step limit or `deadline` is reached.
std::vector<std::uint32_t> minimize_violation(
    const TransactionHistory& history,
    const std::function<bool(const TransactionHistory&, const Budget&)>& is_invalid,
    Budget::Clock::time_point deadline);

}  // namespace faultline::txn
