#pragma once

#include <cstdint>
#include <optional>

#include "runner/test_config.h"

namespace faultline {

// What is fixed for all seeds of a hunt.
struct SearchSpace {
  TestOptions user_options;
  TestEnvironment environment;
  TargetProfile profile;
  // These are set only for an existing cluster; the second only if tests share its keyspace.
  std::optional<TopologySpec> existing_topology;
  std::optional<ReplicationFactors> existing_rf;
};

// Discovers the environment of `user_options`. Throws like `discover_environment`.
SearchSpace discover_search_space(const Database& database, const TestOptions& user_options);

// Returns `space.user_options` with `seed`, and with random values for unspecified options. They
// depend only on `seed` and `space`, and never on the planted bug. `resolve_test_config` accepts
// the result unless no choice is compatible with the user's options, and then reports the conflict.
// Thread-safe. Throws InputError for such a conflict too.
TestOptions generate_test_options(const SearchSpace& space, std::uint64_t seed);

}  // namespace faultline
