#pragma once

#include "checker/check_context.h"

namespace faultline {

// Checks a table of registers, and its view by value. A read with arguments is of the view, and
// returns the values under which that lists the key. At the end, those must be the table's one.
void check_views(CheckContext& context);

}  // namespace faultline
