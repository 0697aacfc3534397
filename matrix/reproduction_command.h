#pragma once

#include <string>
#include <vector>

#include "matrix/consistency_requirements.h"
#include "matrix/matrix_cluster.h"

namespace faultline {

// Returns a `faultline run` command that reproduces one of `unmet_requirements` on `cluster`. For
// an anomaly, the command has a seed that was verified on `sim`; it is empty if no seed reproduced
// it.
std::string find_reproduction_command(const MatrixCluster& cluster, LevelPair pair,
                                      const std::vector<UnmetRequirement>& unmet_requirements);

}  // namespace faultline
