#pragma once

#include <memory>

#include "matrix/analysis.h"
#include "matrix/options.h"

namespace faultline {

// Compares numeric quorums, by one workload run per pair under the same partitions. Throws
// InputError.
std::unique_ptr<MatrixAnalysis> make_quorum_analysis(const MatrixOptions& options);

}  // namespace faultline
