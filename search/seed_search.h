#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "history/result.h"
#include "runner/database.h"
#include "runner/test_options.h"

namespace faultline {

struct SearchOptions {
  TestOptions test_options;  // apply to every seed
  std::string command;       // reproduces the hunt
  std::filesystem::path store;

  // The seeds are first, first + stride, ...
  std::uint64_t first_seed = 1;
  std::uint64_t stride = 1;
  std::optional<std::uint64_t> seed_count;
  std::optional<Duration> time_limit;  // after which no seed begins
  unsigned thread_count = 1;
};

// Runs a test for each seed until one has a forbidden anomaly, shrinks that run to a scenario, and
// writes a run directory. Throws InputError or HarnessError.
Result run_seed_search(const Database& database, const SearchOptions& options);

}  // namespace faultline
