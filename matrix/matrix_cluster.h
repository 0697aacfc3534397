#pragma once

#include <string>
#include <vector>

#include "matrix/options.h"
#include "matrix/ring/input.h"
#include "runner/test_config.h"

namespace faultline {

// The cluster that a matrix describes, and the test that measures it.
struct MatrixCluster {
  RingInput actual;
  std::string description;
  // The options that `run` needs for the measured cluster: `actual` or, if that is large, a reduced
  // cluster with just enough nodes for the replicas in each datacenter.
  TestOptions run_options;
  TestConfig test;  // of `run_options`
  std::vector<std::string> notes;
};

// Throws InputError.
MatrixCluster make_matrix_cluster(const MatrixOptions& options);

}  // namespace faultline
