#pragma once

#include <string>

#include "checker/causes.h"
#include "checker/evidence/holder_sets.h"

namespace faultline {

// The arithmetic by which `cause` allows the query's read to miss the version or, if `cause` is
// null, by which nothing does.
std::string explain_holders(const HolderSets& holder_sets, const RingHistory& rings,
                            const HolderQuery& query, const Cause* cause);

// "The join of n4 moved the key from n1 to n4".
std::string format_move(const SlotMove& move);

}  // namespace faultline
