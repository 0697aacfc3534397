// Prints how many planted anomalies are reported as forbidden, as a Markdown table. The witnesses
// of the others go to standard error.
//
//   measure-sensitivity [SEEDS [PLANTS_PER_SEED]]

#include <exception>

#include <fmt/core.h>

#include "base/text.h"
#include "bench/sensitivity/measure.h"

int main(int argc, char** argv) try {
  using namespace faultline;
  const auto get_argument = [&](int index, int default_value) {
    return index < argc ? static_cast<int>(parse_integer(argv[index], 1, 10'000)) : default_value;
  };
  std::string header = "| Planted | Workload |";
  std::string alignment = "|---|---|";
  for (const bench::FaultProfile& profile : bench::get_fault_profiles()) {
    header += fmt::format(" {} |", profile.title);
    alignment += "---:|";
  }
  fmt::print("{}\n{}\n", header, alignment);

  bench::SensitivityBenchmark benchmark(get_argument(1, 20), get_argument(2, 50));
  for (const bench::AnomalyMutation& mutation : bench::get_mutations()) {
    for (const std::string_view workload : mutation.workloads) {
      std::string row = fmt::format("| {} | `{}` |", mutation.name, workload);
      for (const bench::FaultProfile& profile : bench::get_fault_profiles()) {
        const bench::SensitivityResult sensitivity =
            benchmark.measure_mutation(mutation, workload, profile);
        row += fmt::format(" {} of {} |", sensitivity.forbidden_count, sensitivity.planted_count);
        for (const std::string& allowed : sensitivity.allowed) {
          fmt::print(stderr, "{}, {}, {}: {}\n", mutation.name, workload, profile.title, allowed);
        }
      }
      fmt::print("{}\n", row);
    }
  }
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "measure-sensitivity: {}\n", error.what());
  return 1;
}
