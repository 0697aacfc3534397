#pragma once

#include <map>
#include <string>
#include <vector>

#include "bench/sensitivity/mutations.h"

namespace faultline::bench {

// Flags of `run` under which anomalies are planted.
struct FaultProfile {
  std::string_view title;
  Settings flags;
  // The rest may be losses that Cassandra permits under these faults.
  int min_forbidden_percent;
};

const std::vector<FaultProfile>& get_fault_profiles();

struct SensitivityResult {
  int planted_count = 0;
  int forbidden_count = 0;
  // For each of the others: its seed and read, and the witness by which the checker allowed it.
  std::vector<std::string> allowed;
};

// Simulates runs, and checks each again with one anomaly planted at a time.
class SensitivityBenchmark {
 public:
  SensitivityBenchmark(int seed_count, int mutations_per_seed)
      : seed_count_(seed_count), mutations_per_seed_(mutations_per_seed) {}

  // Throws HarnessError if a run has a forbidden anomaly before anything is planted.
  SensitivityResult measure_mutation(const AnomalyMutation& mutation, std::string_view workload,
                                     const FaultProfile& profile);

 private:
  const History& get_history(std::string_view workload, const FaultProfile& profile, int seed);

  int seed_count_;
  int mutations_per_seed_;
  std::map<std::string, History> histories_;  // by workload, profile and seed
};

}  // namespace faultline::bench
