#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace faultline {

// Returns the nearest-rank quantile at `fraction` in [0, 1], or zero if `samples` is empty.
// Reorders `samples`.
template <class Sample>
Sample compute_quantile(std::vector<Sample>& samples, double fraction) {
  if (samples.empty()) return {};
  const auto nth =
      samples.begin() + std::llround(fraction * static_cast<double>(samples.size() - 1));
  std::nth_element(samples.begin(), nth, samples.end());
  return *nth;
}

}  // namespace faultline
