#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "history/history.h"

namespace faultline::bench {

// One key's operations, in the order they began.
using KeyHistory = std::span<Operation* const>;

// A way to edit a history so that it shows one anomaly. It knows nothing of faults or causes.
struct AnomalyMutation {
  std::string_view name;
  std::vector<std::string_view> workloads;  // as flags
  // Edits `history` around `read`, a successful read of `key`. Returns false, and changes nothing,
  // if the anomaly cannot be planted there.
  bool (*apply)(History& history, KeyHistory key, Operation& read);
};

const std::vector<AnomalyMutation>& get_mutations();

}  // namespace faultline::bench
