#pragma once

#include <filesystem>

#include "config/toml_value.h"
#include "history/result.h"
#include "runner/test_config.h"

namespace faultline::kv {

// Measures data movement: writes `key_count` keys, reads every node's local replicas, applies
// `change`, and reads them again.
struct RebalanceTest {
  enum class TopologyChange : std::uint8_t { none, join, leave, restart };

  Key key_count = 2000;
  TopologyChange change = TopologyChange::none;
};

// Parses the `census` table of a scenario. Throws InputError.
RebalanceTest parse_rebalance_test(const TomlValue& table, const TestConfig& test);

// The result has the measures `moved`, `moved-needlessly`, `missing` and `n1-load`.
Result run_rebalance_test(const RebalanceTest& rebalance_test, const TestConfig& test,
                          const std::filesystem::path& log_directory);

}  // namespace faultline::kv
