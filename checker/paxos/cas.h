#pragma once

#include "checker/check_context.h"

namespace faultline {

// Checks that serial reads, conditional writes and `cas` [expected, new] on one cell per key are
// linearizable. A rejected `cas` counts as a read of the value that it returned. Written values are
// unique, so no search is needed.
void check_cas(CheckContext& context);

}  // namespace faultline
