#pragma once

#include "checker/check_context.h"

namespace faultline {

// Checks adds of unique elements to one set per key, and reads of the entire set, for stale and
// non-monotonic reads, lost writes and phantoms. Elements never conflict, so timestamps are
// irrelevant.
void check_sets(CheckContext& context);

}  // namespace faultline
