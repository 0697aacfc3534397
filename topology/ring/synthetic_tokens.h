#pragma once

#include "topology/ring/ring.h"

namespace faultline {

// Replaces the tokens of `ring` with many evenly spaced ones in random order, divided among the
// nodes in proportion to their `reported_token_count`. Fractions of that ring approximate the
// expected values for a ring with those nodes. Some range has as many replicas down as placement
// permits, so an estimate does not hide an outage that the real tokens may have.
void assign_synthetic_tokens(Ring& ring);

}  // namespace faultline
