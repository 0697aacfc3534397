#pragma once

#include "checker/siblings/causal_history.h"

// The checks of the key-value flavors. Each read must return every write that was acknowledged
// before its invocation, or a descendant of that write. The checks differ in how they classify a
// conflict between two concurrent writes that was resolved by timestamp.
namespace faultline::kv {

// Not an anomaly: these are register semantics.
void check_overwrites(CheckContext& context);

// A lost update.
void check_updates(CheckContext& context);

// A lost addition, or the lost update of a removal. Merging siblings may also undo a removal.
void check_carts(CheckContext& context);

}  // namespace faultline::kv
