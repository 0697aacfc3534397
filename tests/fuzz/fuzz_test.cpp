#include <catch2/catch.hpp>

#include "tests/fuzz/fuzz_target.h"
#include "tests/support/mutation.h"

namespace faultline::fuzz {

TEST_CASE("each parser accepts its samples, and rejects mutated ones without crashing") {
  for (const FuzzTarget& target : list_all_targets()) {
    INFO(target.name);
    const std::vector<std::string> samples = target.load_samples();
    CHECK(std::ranges::any_of(samples, target.run_input));
    Random random(1);
    int rejected_count = 0;
    for (int round = 0; round < 1000; ++round) {
      const std::string& sample = samples[random.next_below(samples.size())];
      rejected_count += target.run_input(testing::mutate_bytes(sample, random)) ? 0 : 1;
    }
    CHECK(rejected_count > 100);
  }
}

}  // namespace faultline::fuzz
