#pragma once

#include "checker/check_context.h"

namespace faultline {

// Runs `check_registers`, and also checks for lost updates. A write is based on its client's
// previous operation, if that was a successful read of the same key.
void check_read_modify_writes(CheckContext& context);

}  // namespace faultline
