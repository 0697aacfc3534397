#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "runner/test_options.h"

namespace faultline {

// A combination of options that is needed to exercise one mechanism of a CQL database, and that
// independent random choices would rarely produce. It sets only what the user did not specify.
struct ConfigPreset {
  std::vector<std::string> workloads;  // any of them
  TestOptions options;
  Settings table_options;
  bool disables_hints = false;
  // An allowed anomaly. A hunt that forbids it prefers this preset.
  std::string_view target_anomaly;
};

const std::vector<ConfigPreset>& get_config_presets();

}  // namespace faultline
