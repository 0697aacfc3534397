#pragma once

#include "checker/check_context.h"

namespace faultline {

// Reports each minute in which at least 10% of the unaffected requests failed. A request is
// unaffected if its coordinator, and enough replicas for its consistency level, had no fault.
void check_success_rate(CheckContext& context);

}  // namespace faultline
