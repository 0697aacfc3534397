#pragma once

#include <cstdint>

#include "checker/check_context.h"

namespace faultline {

// Returns whether `write` can be the source of `value` in `read`, and reports a phantom if not.
// `write` is the operation that sent `value` to the read's key, or null if none did.
bool check_source(CheckContext& context, const Operation& read, std::int64_t value,
                  const Operation* write);

}  // namespace faultline
