#include "runner/test_series.h"

namespace faultline {

Result run_series(std::uint64_t first_seed, std::uint64_t run_count,
                  const std::function<Result(std::uint64_t seed)>& run_one) {
  Result most_severe{{.verdict = Verdict::valid}};
  for (std::uint64_t index = 0; index < run_count; ++index) {
    const Result result = run_one(first_seed + index);
    if (result.verdict >= most_severe.verdict) most_severe = result;
    if (result.verdict == Verdict::invalid || result.reason == Reason::interrupted ||
        result.reason == Reason::not_recovered) {
      break;
    }
  }
  return most_severe;
}

}  // namespace faultline
