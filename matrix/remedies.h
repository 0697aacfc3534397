#pragma once

#include <string>
#include <vector>

#include "matrix/consistency_requirements.h"
#include "matrix/matrix_cluster.h"

namespace faultline {

// Returns sentences on what would meet `requirements` when no pair of levels in the matrix does.
std::vector<std::string> list_remedies(const MatrixCluster& matrix_cluster,
                                       const QuorumModel& model,
                                       const ConsistencyRequirements& requirements);

}  // namespace faultline
