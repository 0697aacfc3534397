#include "checker/cells/register.h"

#include <catch2/catch.hpp>

#include "tests/checker/test_history_builder.h"

namespace faultline::testing {
namespace {

AnomalyNames find_register_anomalies(TestHistoryBuilder& builder) {
  return builder.find_anomalies(check_registers);
}

const OperationOptions at_one{.level = ConsistencyLevel::one};
const OperationOptions at_all{.level = ConsistencyLevel::all};
const OperationOptions timed_out{.outcome = Outcome::info};

}  // namespace

TEST_CASE("a read must see a write that was acknowledged before it began") {
  TestHistoryBuilder builder;
  builder.add_write(1);
  SECTION("a quorum read that misses a quorum write is forbidden") {
    builder.add_write(2);
    builder.add_read(1);
    CHECK(find_register_anomalies(builder) == AnomalyNames{"stale-read"});
  }
  SECTION("one that began before the acknowledgement is fine") {
    const PendingOperation write = builder.begin_operation(OperationFunction::write, 2, {});
    const PendingOperation read = builder.begin_operation(OperationFunction::read, no_value, {});
    builder.end_operation(write);
    builder.end_operation(read, 1);
    CHECK(find_register_anomalies(builder).empty());
  }
  SECTION("a write that timed out need not be seen") {
    builder.add_write(2, timed_out);
    builder.add_read(1);
    CHECK(find_register_anomalies(builder).empty());
  }
  SECTION("levels that need share no replica allow it") {
    builder.add_write(2, at_one);
    builder.add_read(1);
    CHECK(find_register_anomalies(builder) == AnomalyNames{"stale-read:levels-do-not-overlap"});
  }
  SECTION("a weak write does not allow missing a strong one") {
    builder.add_write(2);
    builder.add_write(3, at_one);
    builder.add_read(1);
    CHECK(find_register_anomalies(builder) == AnomalyNames{"stale-read"});
  }
  SECTION("a write at ANY is only a hint") {
    builder.add_write(2, {.level = ConsistencyLevel::any});
    builder.add_read(1, at_all);
    CHECK(find_register_anomalies(builder) == AnomalyNames{"stale-read:hint-only"});
  }
  SECTION("the writer's own read has its own name") {
    builder.add_write(2, {.client = 1});
    builder.add_read(1, {.client = 1});
    CHECK(find_register_anomalies(builder) == AnomalyNames{"own-write-missed"});
  }
  SECTION("an unrelated active fault allows nothing") {
    builder.add_action(action::kill, {0, 1, 2});
    builder.add_action(action::client_clock, {0}, 30s);
    builder.add_write(2);
    builder.add_read(1);
    CHECK(find_register_anomalies(builder) == AnomalyNames{"stale-read"});
  }
}

TEST_CASE("a stale read in another datacenter is a gap, with its duration") {
  TestHistoryBuilder builder("eu:3,us:3");
  const OperationOptions in_us{.level = ConsistencyLevel::local_quorum, .node = 3};
  SECTION("local quorums allow it") {
    builder.add_write(1, {.level = ConsistencyLevel::local_quorum});
    builder.advance_time(30ms);
    builder.add_read(no_value, in_us);
    const Result result =
        check_history(builder.take_history(), {check_registers}, ForbiddenAnomalies());
    REQUIRE(result.anomalies.size() == 1);
    CHECK(result.anomalies[0].name == "cross-dc-gap");
    CHECK(result.anomalies[0].cause == "local-levels");
    CHECK(result.anomalies[0].duration->max == 31ms);
  }
  SECTION("a quorum in each does not") {
    builder.add_write(1, {.level = ConsistencyLevel::each_quorum});
    builder.add_read(no_value, in_us);
    CHECK(find_register_anomalies(builder) == AnomalyNames{"cross-dc-gap"});
  }
  SECTION("nor do local quorums in one datacenter") {
    builder.add_write(1, {.level = ConsistencyLevel::local_quorum, .node = 4});
    builder.add_read(no_value, in_us);
    CHECK(find_register_anomalies(builder) == AnomalyNames{"stale-read"});
  }
}

TEST_CASE("reads must be monotonic") {
  const std::string read_repair = GENERATE("BLOCKING", "NONE");
  TestHistoryBuilder builder("dc1:3", {{"read_repair", read_repair}});
  builder.add_write(1);
  builder.add_write(2, timed_out);
  SECTION("at quorum, unless read repair is off") {
    builder.add_read(2);
    builder.add_read(1);
    CHECK(find_register_anomalies(builder) ==
          AnomalyNames{read_repair == "NONE" ? "non-monotonic-read:read-repair-off"
                                             : "non-monotonic-read"});
  }
  SECTION("a read at ALL meets even the one replica that had the version") {
    builder.add_read(2);
    builder.add_read(1, at_all);
    CHECK(find_register_anomalies(builder) == AnomalyNames{"non-monotonic-read"});
  }
  SECTION("reads at ONE may") {
    builder.add_read(2, at_one);
    builder.add_read(1);
    CHECK(find_register_anomalies(builder) ==
          AnomalyNames{"non-monotonic-read:levels-do-not-overlap"});
  }
  SECTION("reads that overlap in time have no order") {
    const PendingOperation slow = builder.begin_operation(OperationFunction::read, no_value, {});
    builder.add_read(2);
    builder.end_operation(slow, 1);
    CHECK(find_register_anomalies(builder).empty());
  }
}

TEST_CASE("an acknowledged write must be durable") {
  TestHistoryBuilder builder;
  SECTION("losing it for no reason is forbidden") {
    builder.add_write(1);
    builder.add_write(2);
    builder.add_final_read(1);
    CHECK(find_register_anomalies(builder) == AnomalyNames{"lost-write"});
  }
  SECTION("an earlier write from a fast clock wins, and both timestamps are given") {
    builder.add_write(1, {.skew = 5s});
    builder.add_write(2);
    builder.add_final_read(1);
    const Result result =
        check_history(builder.take_history(), {check_registers}, ForbiddenAnomalies());
    REQUIRE(result.anomalies.size() == 1);
    CHECK(result.anomalies[0].name == "lost-write");
    CHECK(result.anomalies[0].cause == "clock-skew");
    CHECK_THAT(result.anomalies[0].witnesses.at(0).text,
               Catch::Contains("1800000005001000") && Catch::Contains("1800000000003000"));
  }
  SECTION("a concurrent write may replace it") {
    const PendingOperation first =
        builder.begin_operation(OperationFunction::write, 1, {.skew = 5s});
    builder.add_write(2);
    builder.end_operation(first);
    builder.add_final_read(1);
    CHECK(find_register_anomalies(builder).empty());
  }
  SECTION("so may one that timed out, unless it was seen before") {
    const bool was_seen = GENERATE(false, true);
    builder.add_write(1, {.outcome = Outcome::info, .skew = 5s});
    if (was_seen) builder.add_read(1);
    builder.add_write(2);
    builder.add_final_read(1);
    CHECK(find_register_anomalies(builder) ==
          (was_seen ? AnomalyNames{"lost-write:clock-skew"} : AnomalyNames{}));
  }
  SECTION("a delete wins a tie") {
    builder.add_delete({.skew = 2ms});
    builder.add_write(1);
    builder.add_final_read(no_value);
    CHECK(find_register_anomalies(builder) == AnomalyNames{"lost-write:timestamp-tie"});
  }
}

TEST_CASE("coordinators' timestamps are bounded by their recorded clocks") {
  TestHistoryBuilder builder("dc1:3", {}, {{"commitlog_sync", "batch"}}, true);
  builder.add_action(action::node_clock, {1}, 5s);
  SECTION("a write through the fast node hides a later one") {
    builder.add_write(1, {.node = 1, .skew = 5s});
    builder.add_write(2);
    builder.add_final_read(1);
    CHECK(find_register_anomalies(builder) == AnomalyNames{"lost-write:clock-skew"});
  }
  SECTION("skew on a node that took neither write allows nothing") {
    builder.add_write(1, {.node = 2});
    builder.advance_time(10ms);
    builder.add_write(2);
    builder.add_final_read(1);
    CHECK(find_register_anomalies(builder) == AnomalyNames{"lost-write"});
  }
  SECTION("a node increments its highest timestamp after its clock is reset") {
    const NodeId node = GENERATE(1, 2);
    builder.add_action(action::node_clock, {1}, 0s);
    builder.advance_time(1s);
    builder.add_write(1, {.node = node, .skew = 3990ms});
    builder.add_read(1);
    CHECK(find_register_anomalies(builder) ==
          (node == 1 ? AnomalyNames{} : AnomalyNames{"phantom"}));
  }
}

TEST_CASE("a deleted value must stay deleted") {
  TestHistoryBuilder builder("dc1:3", {{"gc_grace_seconds", "2"}});
  SECTION("within gc_grace") {
    builder.add_write(1);
    builder.add_delete();
    builder.advance_time(2s);
    builder.add_read(1);
    CHECK(find_register_anomalies(builder) == AnomalyNames{"resurrection"});
  }
  SECTION("past it, any earlier value may come back") {
    builder.add_write(1);
    builder.add_write(2);
    builder.add_delete();
    builder.advance_time(3s);
    builder.add_read(GENERATE(1, 2));
    CHECK(find_register_anomalies(builder) == AnomalyNames{"resurrection:gc-grace-passed"});
  }
  SECTION("a fast clock ages the tombstone") {
    builder.add_write(1);
    builder.add_delete();
    builder.add_action(action::node_clock, {2}, 10s);
    builder.add_read(1);
    CHECK(find_register_anomalies(builder) == AnomalyNames{"resurrection:gc-grace-passed"});
  }
  SECTION("never if every replica had both") {
    builder.add_write(1, at_all);
    builder.add_delete(at_all);
    builder.advance_time(3s);
    builder.add_read(1);
    CHECK(find_register_anomalies(builder) == AnomalyNames{"resurrection"});
  }
  SECTION("a read that may miss the delete is only stale") {
    builder.add_write(1);
    builder.add_delete();
    builder.add_read(1, at_one);
    CHECK(find_register_anomalies(builder) == AnomalyNames{"stale-read:levels-do-not-overlap"});
  }
  SECTION("a delete that timed out is binding once a read has shown it") {
    builder.add_write(1);
    builder.add_delete(timed_out);
    const bool was_seen = GENERATE(false, true);
    if (was_seen) builder.add_read(no_value);
    builder.add_read(1);
    CHECK(find_register_anomalies(builder) ==
          (was_seen ? AnomalyNames{"non-monotonic-read"} : AnomalyNames{}));
  }
}

TEST_CASE("a read of nothing has seen a delete only if it could not miss the value") {
  TestHistoryBuilder builder;
  const bool was_read = GENERATE(false, true);
  builder.add_write(1, timed_out);
  if (was_read) builder.add_read(1);
  builder.add_delete(timed_out);
  builder.add_read(no_value);
  builder.add_read(1);
  CHECK(find_register_anomalies(builder) ==
        (was_read ? AnomalyNames{"non-monotonic-read"} : AnomalyNames{}));
}

TEST_CASE("a read returns only what was written") {
  TestHistoryBuilder builder;
  SECTION("not an unknown value") {
    builder.add_read(7);
    CHECK(find_register_anomalies(builder) == AnomalyNames{"phantom"});
  }
  SECTION("not that of a write that failed, though that of one that timed out") {
    const Outcome outcome = GENERATE(Outcome::fail, Outcome::info);
    builder.add_write(7, {.outcome = outcome});
    builder.add_read(7);
    CHECK(find_register_anomalies(builder) ==
          (outcome == Outcome::fail ? AnomalyNames{"phantom"} : AnomalyNames{}));
  }
  SECTION("not that of a later write") {
    builder.add_read(7);
    builder.add_write(7);
    CHECK(find_register_anomalies(builder) == AnomalyNames{"phantom"});
  }
  SECTION("not with another write time") {
    builder.add_write(7);
    builder.add_read(7, {}, TestHistoryBuilder::epoch + 1001);
    CHECK(find_register_anomalies(builder) == AnomalyNames{"phantom"});
  }
}

TEST_CASE("lost replicas allow a miss only if they break the overlap") {
  TestHistoryBuilder builder("dc1:3", {}, {{"commitlog_sync", "periodic"}});
  SECTION("a quorum write tolerates one lost replica for a read at ALL") {
    const bool both = GENERATE(false, true);
    builder.add_write(1);
    builder.add_action(action::wipe, both ? NodeIds{0, 1} : NodeIds{0});
    builder.add_final_read(no_value);
    CHECK(find_register_anomalies(builder) ==
          AnomalyNames{both ? "lost-write:replica-lost" : "lost-write"});
  }
  SECTION("a wipe before the write allows nothing") {
    builder.add_action(action::wipe, {0, 1});
    builder.add_write(1);
    builder.add_read(no_value);
    CHECK(find_register_anomalies(builder) == AnomalyNames{"stale-read"});
  }
  SECTION("a stop counts only within the sync period") {
    const Duration age = GENERATE(5s, 30s);
    builder.add_write(1);
    builder.advance_time(age);
    builder.add_action(action::power_loss, {0});
    builder.add_read(no_value);
    CHECK(find_register_anomalies(builder) ==
          AnomalyNames{age == 5s ? "stale-read:unsynced-commit-log" : "stale-read"});
  }
}

}  // namespace faultline::testing
