#pragma once

#include "checker/check_context.h"

namespace faultline {

// A counter's updates are +-1, +-10, +-100, ..., each magnitude once. Each decimal digit of a count
// then shows how often one update was applied. Up to this many digits, a count is exact as a JSON
// double.
inline constexpr int max_counter_updates = 15;

// Checks each digit of each count for drift and non-monotonic reads. An update that is applied
// twice is detected even while others are indeterminate, which bounds on the sum would miss.
void check_counters(CheckContext& context);

}  // namespace faultline
