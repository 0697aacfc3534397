#pragma once

#include <memory>

#include "matrix/analysis.h"
#include "matrix/options.h"

namespace faultline {

// Compares named consistency levels, by concurrent trials on one cluster. Throws InputError.
std::unique_ptr<MatrixAnalysis> make_level_analysis(const MatrixOptions& options);

}  // namespace faultline
