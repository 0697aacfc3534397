#pragma once

#include "checker/siblings/causal_history.h"

namespace faultline::kv {

// Each read's cart must be the union of its siblings' carts, as they were written. That union may
// hold an item whose removal the read knows of.
void check_cart_items(CheckContext& context, const CausalHistory& causal_history);

}  // namespace faultline::kv
