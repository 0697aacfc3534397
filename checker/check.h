#pragma once

#include <vector>

#include "checker/forbidden_anomalies.h"
#include "history/history.h"
#include "history/result.h"

namespace faultline {

struct CheckContext;

// The check of one workload's histories, and the anomaly kinds that it can detect.
struct WorkloadChecks {
  void (*run)(CheckContext& context);
  std::vector<const AnomalyKind*> checked_kinds;
};

// The anomalies that a test with `setup` and `checks` can show.
std::vector<const AnomalyKind*> list_detectable_anomalies(const TestMetadata& setup,
                                                          const WorkloadChecks& checks,
                                                          bool compares_replicas);

// Checks `history`. It uses no other input, so all targets are checked identically. `forbidden`
// replaces the run's own `--forbid`.
Result check_history(const History& history, const WorkloadChecks& checks,
                     const ForbiddenAnomalies& forbidden);

}  // namespace faultline
