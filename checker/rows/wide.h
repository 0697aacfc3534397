#pragma once

#include "checker/check_context.h"

namespace faultline {

// Checks writes, deletes of rows, ranges and partitions, TTLs, and reads with slices, limits, pages
// and filters. The model is one register per cell: a read observes each cell in the part of its
// slice that it scanned, and is never treated as a snapshot of several cells.
void check_wide_rows(CheckContext& context);

}  // namespace faultline
