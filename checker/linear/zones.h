#pragma once

#include "checker/linear/normalized_history.h"

namespace faultline::linear {

// Decides a history in which no value is written twice, with a sort and a sweep. The method is
// Gibbons and Korach's ("Testing Shared Memories", 1997), extended to compare-and-set.
LinearizabilityResult check_unique_writes(const RegisterHistory& history,
                                          const NormalizedHistory& normalized);

}  // namespace faultline::linear
