#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "config/arguments.h"
#include "matrix/ring/input.h"
#include "runner/test_options.h"
#include "topology/ring/outages.h"

namespace faultline {

// The flags of `faultline matrix`.
struct MatrixOptions {
  // The flags that are shared with `run`. Always has a seed.
  TestOptions test;
  std::optional<RingInput> ring;
  std::vector<std::string> forbid;  // rules of `ForbiddenAnomalies`
  std::vector<OutageScope> survive;
  // The levels to compare; empty for all.
  std::vector<ReplicaCount> write_levels;
  std::vector<ReplicaCount> read_levels;
  double down_probability = 0.01;
  std::optional<double> slow_probability;
  std::optional<std::size_t> trial_count;
  Arguments source;  // provides the locations for error messages
};

const std::vector<FlagDefinition>& get_matrix_flags();

// Also reads the file of `--ring`. Throws InputError.
MatrixOptions parse_matrix_options(const Arguments& arguments);

}  // namespace faultline
