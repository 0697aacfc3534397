#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "reports/matrix/report.h"

namespace faultline {

// A cell that may be recommended, with the ranking criteria that the report does not hold.
struct PairCandidate {
  std::size_t cell_index = 0;
  double cost = 0;
  // An overlap that depends on TWO or THREE is silently lost when the replication factor is raised.
  bool uses_fixed_count_level = false;
  std::size_t forbidden_anomaly_count = 0;  // of its unmet requirements
  // Of the write level and the read level; lower wins if all else is equal.
  std::pair<std::ptrdiff_t, std::ptrdiff_t> preference_ranks;
};

struct PairCandidates {
  std::vector<PairCandidate> pairs;
  double cost_tolerance = 1;  // costs within this factor count as equal
};

// Sets the `recommendation` and `alternatives` of `report` to the cheapest candidates that have no
// unmet requirement, and `closest_rejected_pair`, without its command.
void select_pairs(MatrixReport& report, const PairCandidates& candidates);

}  // namespace faultline
