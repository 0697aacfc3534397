#include "checker/cells/updates.h"

#include <catch2/catch.hpp>

#include "base/random.h"
#include "checker/cells/counter.h"
#include "tests/checker/test_history_builder.h"

namespace faultline::testing {

TEST_CASE("two updates that build on one version lose one") {
  TestHistoryBuilder builder;
  builder.add_write(1);
  builder.add_read(1, {.client = 1});
  AnomalyNames expected;
  SECTION("if both read before either writes") {
    builder.add_read(1, {.client = 2});
    builder.add_write(2, {.client = 1});
    builder.add_write(3, {.client = 2});
    expected = {"lost-update:last-write-wins"};
  }
  SECTION("not if they run sequentially") {
    builder.add_write(2, {.client = 1});
    builder.add_read(2, {.client = 2});
    builder.add_write(3, {.client = 2});
  }
  SECTION("nor if one write may have failed") {
    builder.add_read(1, {.client = 2});
    builder.add_write(2, {.client = 1, .outcome = Outcome::info});
    builder.add_write(3, {.client = 2});
  }
  SECTION("nor if one read nothing first") {
    builder.add_write(2, {.client = 1});
    builder.add_write(3, {.client = 2});
  }
  CHECK(builder.find_anomalies(check_read_modify_writes) == expected);
}

TEST_CASE("a counter counts each update once") {
  TestHistoryBuilder builder;
  builder.add_insert(1);
  builder.add_insert(10, {.outcome = Outcome::info});
  builder.add_insert(100, {.outcome = Outcome::info});
  builder.add_insert(1000, {.outcome = Outcome::fail});
  AnomalyNames expected{"counter-drift"};
  SECTION("with or without those that timed out") {
    builder.add_read(1);
    builder.add_read(101);
    builder.add_read(111);
    expected = {};
  }
  SECTION("never twice, even within the bounds of the sum") { builder.add_read(21); }
  SECTION("never one that failed") { builder.add_read(1001); }
  SECTION("never one from the future") {
    builder.add_read(10'001);
    builder.add_insert(10'000);
  }
  SECTION("a quorum read misses none") {
    builder.add_read(GENERATE(as<std::int64_t>{}, no_value, 110));
  }
  SECTION("a read at ONE may") {
    builder.add_read(no_value, {.level = ConsistencyLevel::one});
    expected = {"counter-drift:levels-do-not-overlap"};
  }
  SECTION("one wiped replica allows a quorum read to count too little") {
    builder.add_action(action::wipe, {1});
    builder.add_read(110);
    expected = {"counter-drift:replica-lost"};
  }
  SECTION("but not a read at ALL") {
    builder.add_action(action::wipe, {1});
    builder.add_final_read(110);
  }
  SECTION("and never too much") {
    builder.add_action(action::wipe, {1});
    builder.add_final_read(2);
  }
  SECTION("what was counted stays counted") {
    builder.add_read(11);
    builder.add_read(101);
    expected = {"non-monotonic-read"};
  }
  SECTION("a count that no updates add up to is a phantom") {
    builder.add_read(GENERATE(as<std::int64_t>{}, -1, 10'001, INT64_MAX, INT64_MIN + 100));
    expected = {"phantom"};
  }
  CHECK(builder.find_anomalies(check_counters) == expected);
}

TEST_CASE("a leader that forgot an update erases it only by leading a later one") {
  TestHistoryBuilder builder("dc1:3", {}, {{"commitlog_sync", "periodic"}});
  const auto [age, fault, count, is_allowed] =
      GENERATE(table<Duration, std::string_view, std::int64_t, bool>({
          {0s, action::kill, 10, true},
          {0s, action::kill, 0, false},
          {21s, action::kill, 10, false},
          {21s, action::replace, 10, true},
          {21s, action::wipe, 10, false},
      }));
  builder.add_insert(1, {.level = ConsistencyLevel::all});
  builder.advance_time(age);
  builder.add_action(fault, {1});
  builder.add_insert(10, {.outcome = Outcome::info});
  builder.add_final_read(count);
  const std::string cause = fault == action::kill ? ":unsynced-commit-log" : ":replica-lost";
  CHECK(builder.find_anomalies(check_counters) ==
        AnomalyNames{"counter-drift" + (is_allowed ? cause : "")});
}

TEST_CASE("an update that was counted before a kill was not led after it") {
  TestHistoryBuilder builder("dc1:3", {}, {{"commitlog_sync", "periodic"}});
  builder.add_insert(1, {.outcome = Outcome::info});
  const bool was_counted = GENERATE(false, true);
  if (was_counted) builder.add_read(1);
  builder.advance_time(30s);
  builder.add_insert(10);
  builder.add_action(action::kill, {0});
  builder.add_final_read(1);
  CHECK(builder.find_anomalies(check_counters) ==
        AnomalyNames{was_counted ? "counter-drift" : "counter-drift:unsynced-commit-log"});
}

TEST_CASE("a count is split into digits correctly regardless of the signs of its updates") {
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    TestHistoryBuilder builder;
    std::int64_t count = 0;
    bool is_correct = true;
    std::int64_t size = 1;
    for (int index = 0; index < max_counter_updates; ++index, size *= 10) {
      const std::int64_t update = random.next_bool(1, 2) ? size : -size;
      const bool is_acknowledged = random.next_bool(1, 2);
      builder.add_insert(update, {.outcome = is_acknowledged ? Outcome::ok : Outcome::info});
      const std::int64_t times = random.next_bool(1, 8) ? random.next_between(0, 2) : 1;
      is_correct &= times == 1 || (times == 0 && !is_acknowledged);
      count += times * update;
    }
    builder.add_read(count);
    REQUIRE(builder.find_anomalies(check_counters) ==
            (is_correct ? AnomalyNames{} : AnomalyNames{"counter-drift"}));
  }
}

}  // namespace faultline::testing
