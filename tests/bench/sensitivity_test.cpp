#include <catch2/catch.hpp>

#include "base/text.h"
#include "bench/sensitivity/measure.h"

namespace faultline::bench {

TEST_CASE("planted anomalies are forbidden, whatever faults were active") {
  constexpr int seed_count = 5;
  constexpr int mutations_per_seed = 20;
  SensitivityBenchmark benchmark(seed_count, mutations_per_seed);
  for (const AnomalyMutation& mutation : get_mutations()) {
    for (const std::string_view workload : mutation.workloads) {
      for (const FaultProfile& profile : get_fault_profiles()) {
        const SensitivityResult sensitivity =
            benchmark.measure_mutation(mutation, workload, profile);
        INFO(mutation.name << ", " << workload << ", " << profile.title << "\n"
                           << join_text(sensitivity.allowed, "\n"));
        CHECK(sensitivity.planted_count >= 50);
        CHECK(sensitivity.forbidden_count * 100 >=
              sensitivity.planted_count * profile.min_forbidden_percent);
      }
    }
  }
}

}  // namespace faultline::bench
