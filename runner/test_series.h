#pragma once

#include <cstdint>
#include <functional>

#include "history/result.h"

namespace faultline {

// Calls `run_one` with up to `run_count` consecutive seeds, and returns the last of the most severe
// results. As in Jepsen, an invalid run ends the series; so does an interrupt, or a cluster that
// did not recover.
Result run_series(std::uint64_t first_seed, std::uint64_t run_count,
                  const std::function<Result(std::uint64_t seed)>& run_one);

}  // namespace faultline
