#pragma once

#include "runner/test_config.h"

namespace faultline {

// Finds the settings and table options that the bundled server would accept and ignore. Adds a note
// for one from a workload file or in `portable_settings`, and throws InputError for any other.
void check_settings_take_effect(TestConfig& config);

}  // namespace faultline
