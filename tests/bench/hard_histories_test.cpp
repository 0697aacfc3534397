#include <catch2/catch.hpp>

#include "bench/check/generator.h"

namespace faultline::bench {
namespace {

// The limit is in steps, so a search that has lost one of its shortcuts fails on any machine.
void expect_verdicts(HistoryParameters shape, std::uint64_t seed_count) {
  shape.operation_count = std::min(shape.operation_count, 5'000);
  for (const auto& [name, defect] : defects) {
    const bool reuses_values =
        defect == InjectedAnomaly::middle || defect == InjectedAnomaly::twice;
    if (reuses_values && (shape.value_count == 0 || shape.timeout_percent > 0)) continue;
    for (std::uint64_t seed = 0; seed < seed_count; ++seed) {
      INFO(shape.name << ", " << name << ", seed " << seed);
      const linear::LinearizabilityResult result = check_linearizability(
          generate_history(shape, defect, seed).history, {.max_steps = 50'000'000});
      CHECK(result.verdict ==
            (defect == InjectedAnomaly::none ? Verdict::valid : Verdict::invalid));
      CHECK(result.ops.size() <= 12);
    }
  }
}

TEST_CASE("the benchmark's shapes are decided") {
  for (const HistoryParameters& shape : shapes) expect_verdicts(shape, 10);
}

TEST_CASE("shapes with more clients, values and successful cas operations are decided") {
  expect_verdicts({"mob", 2'000, 100, 5, 0}, 3);
  expect_verdicts({"swaps", 2'000, 30, 5, 0, 1, HistoryParameters::CasMode::current}, 3);
  expect_verdicts({"many-values", 3'000, 20, 100, 5, 1, HistoryParameters::CasMode::current}, 3);
  expect_verdicts({"flaky", 3'000, 10, 3, 30, 1, HistoryParameters::CasMode::current}, 3);
}

}  // namespace
}  // namespace faultline::bench
