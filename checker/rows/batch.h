#pragma once

#include "checker/check_context.h"

namespace faultline {

// Checks batches that each set a = v and b = -v in rows 0 and 1 of a key, in one partition or two.
// Each row is checked as a register, and a read whose cells come from different batches is torn.
void check_batches(CheckContext& context);

}  // namespace faultline
