#pragma once

#include <optional>

#include "checker/linear/normalized_history.h"

namespace faultline::linear {

// Finds an operation whose value no write can have produced: each write was invoked too late,
// failed, or was certainly overwritten first. Most violations are of this kind, and need no search.
// `std::nullopt` does not imply that the history is linearizable.
std::optional<LinearizabilityResult> find_stale_value(const RegisterHistory& history,
                                                      const NormalizedHistory& normalized);

}  // namespace faultline::linear
