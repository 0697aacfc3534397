#pragma once

#include <string>
#include <vector>

#include "base/random.h"
#include "runner/test_config.h"

namespace faultline {

// Returns a value for `TestOptions::faults` that is valid together with `options`. It usually has
// one to three faults: with all of them, too few operations succeed to check much. On an existing
// cluster they are among those that `run` would inject by default.
std::vector<std::string> generate_fault_names(TestOptions options,
                                              const TestEnvironment& environment,
                                              const TargetProfile& profile, Random& random);

}  // namespace faultline
