#pragma once

#include "base/random.h"
#include "runner/test_config.h"
#include "search/shrink/timeline.h"

namespace faultline {

// The fallback for a run that no replay reproduces. Returns a few dozen new operations of the
// test's workload on one or two keys, with random `reach`, interleaved with the faults of
// `timeline` and with drops of the workload's messages, and then the final reads.
Sequence generate_sequence(const TestConfig& test, const Timeline& timeline, Random random);

}  // namespace faultline
