#pragma once

#include "checker/linear/normalized_history.h"

namespace faultline::linear {

// Decides any history, or returns `Verdict::unknown` when `budget` is exhausted.
//
// This is a beam search over configurations. A linearization is usually easy to find, so the scan
// keeps only a few. When it is blocked, it alternates between two steps, each time from an earlier
// checkpoint and with a wider beam: a retry, and a refutation that shows that a window before the
// failure has no linearization from any initial state. In the limit, the scan starts at the first
// operation and keeps every configuration, so the result is exact.
LinearizabilityResult search_linearization(const RegisterHistory& history,
                                           const NormalizedHistory& normalized,
                                           const Budget& budget);

}  // namespace faultline::linear
