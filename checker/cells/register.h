#pragma once

#include "checker/check_context.h"

namespace faultline {

// Checks reads, writes and deletes of one last-write-wins cell per key, with unique values, for
// stale and non-monotonic reads, lost writes, resurrection and phantoms.
//
// Each key is scanned once. A read costs O(1), plus a step for each operation that completed since
// the returned version was overwritten.
void check_registers(CheckContext& context);
// Like `check_registers`, for the `operations` of one cell.
void check_register(CheckContext& context, KeyOperations operations);

}  // namespace faultline
