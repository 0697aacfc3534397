#pragma once

#include <algorithm>
#include <array>

#include "base/consistency_level.h"

namespace faultline {

// From weak to strong, as tables list them.
inline constexpr std::array levels_by_strength{
    ConsistencyLevel::any,    ConsistencyLevel::local_one,    ConsistencyLevel::one,
    ConsistencyLevel::two,    ConsistencyLevel::local_quorum, ConsistencyLevel::three,
    ConsistencyLevel::quorum, ConsistencyLevel::each_quorum,  ConsistencyLevel::all};

// Of several equivalent levels, the first in this order is canonical. TWO and THREE come late
// because they do not scale with the replication factor.
inline constexpr std::array levels_by_preference{
    ConsistencyLevel::quorum,    ConsistencyLevel::one,   ConsistencyLevel::local_quorum,
    ConsistencyLevel::local_one, ConsistencyLevel::all,   ConsistencyLevel::each_quorum,
    ConsistencyLevel::two,       ConsistencyLevel::three, ConsistencyLevel::any};

inline std::ptrdiff_t get_preference_rank(ConsistencyLevel level) {
  return std::ranges::find(levels_by_preference, level) - levels_by_preference.begin();
}

}  // namespace faultline
