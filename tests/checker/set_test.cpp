#include "checker/cells/set.h"

#include <catch2/catch.hpp>

#include "tests/checker/test_history_builder.h"

namespace faultline::testing {

TEST_CASE("a set keeps every acknowledged element") {
  TestHistoryBuilder builder;
  builder.add_insert(1);
  builder.add_insert(2, {.skew = -5s});
  builder.add_insert(3, {.outcome = Outcome::info});
  builder.add_insert(4, {.outcome = Outcome::fail});
  AnomalyNames expected;
  SECTION("with or without the one that timed out, whatever the clocks") {
    builder.add_set_read({1, 2});
    builder.add_set_read({1, 2, 3});
  }
  SECTION("a quorum read without one is stale") {
    builder.add_set_read({2});
    expected = {"stale-read"};
  }
  SECTION("which a read at ONE may be") {
    builder.add_set_read({2}, {.level = ConsistencyLevel::one});
    expected = {"stale-read:levels-do-not-overlap"};
  }
  SECTION("a final read without one has lost it") {
    builder.add_set_read({1}, {.level = ConsistencyLevel::all, .final = true});
    expected = {"lost-write"};
  }
  SECTION("an element that was seen stays") {
    builder.add_set_read({1, 2, 3});
    builder.add_set_read({1, 2});
    expected = {"non-monotonic-read"};
  }
  SECTION("an element that failed, or that nobody added, is a phantom") {
    builder.add_set_read({1, 2, GENERATE(4, 5)});
    expected = {"phantom"};
  }
  CHECK(builder.find_anomalies(check_sets) == expected);
}

}  // namespace faultline::testing
