#include <catch2/catch.hpp>

#include "checker/cells/register.h"
#include "checker/cells/set.h"
#include "tests/checker/test_history_builder.h"
#include "topology/placement.h"

namespace faultline::testing {
namespace {

const Settings periodic_sync{{"commitlog_sync", "periodic"}};

// The anomalies of `story` after `edit` has changed its setup.
AnomalyNames check_with_setup(TestHistoryBuilder& builder,
                              const std::function<void(TestMetadata&)>& edit) {
  History history = builder.take_history();
  edit(history.setup);
  return list_anomalies(history, check_registers);
}

// n4 joins with key 0's token, and so takes the key from one of n1 to n3.
Layout make_grown_layout() {
  Layout layout = parse_topology("dc1:3");
  layout.push_back({"dc1", "rack1", {compute_murmur3_token(format_key(0))}});
  return layout;
}

}  // namespace

TEST_CASE("a kill loses only what the commit log had not yet marked") {
  TestHistoryBuilder builder("dc1:3", {}, periodic_sync);
  const auto [has_virtual_time, age, is_allowed] = GENERATE(table<bool, Duration, bool>({
      {true, 90ms, true},
      {true, 110ms, false},
      {false, 2s, true},
      {false, 2200ms, false},
  }));
  builder.add_write(1);
  builder.advance_time(age);
  builder.add_action(action::kill, {0});
  builder.add_read(no_value);
  CHECK(check_with_setup(builder, [&, is_virtual = has_virtual_time](TestMetadata& setup) {
          setup.properties.has_virtual_time = is_virtual;
        }) == AnomalyNames{is_allowed ? "stale-read:unsynced-commit-log" : "stale-read"});
}

TEST_CASE("a kill can lose an entire sync period unless the commit log is memory-mapped") {
  TestHistoryBuilder builder("dc1:3", {}, periodic_sync);
  builder.add_write(1);
  builder.advance_time(9s);
  builder.add_action(action::kill, {0});
  builder.add_read(no_value);
  History history = builder.take_history();
  TestMetadata& setup = history.setup;
  bool is_allowed = true;
  SECTION("compressed") { setup.settings["commitlog_compression"] = "LZ4Compressor"; }
  SECTION("encrypted") { setup.settings["commitlog_encryption"] = "true"; }
  SECTION("direct I/O") { setup.settings["commitlog_disk_access_mode"] = "direct"; }
  SECTION("no durable writes") { setup.settings["durable_writes"] = "false"; }
  SECTION("a server that never maps it") { setup.properties.can_map_commit_log = false; }
  SECTION("an existing cluster whose settings are unknown") { setup.existing_cluster = true; }
  SECTION("an existing cluster with the stock log") {
    setup.existing_cluster = true;
    setup.settings["commitlog_encryption"] = "false";
    setup.settings["commitlog_disk_access_mode"] = "legacy";
    is_allowed = false;
  }
  CHECK(list_anomalies(history, check_registers) ==
        AnomalyNames{is_allowed ? "stale-read:unsynced-commit-log" : "stale-read"});
}

TEST_CASE("a loss window does not count the time in which a node could not sync") {
  TestHistoryBuilder builder("dc1:3", {}, periodic_sync);
  const auto [stall, stop, is_allowed] = GENERATE(table<std::string_view, std::string_view, bool>({
      {action::pause, action::kill, true},
      {action::kill, action::power_loss, true},
      {action::resume, action::kill, false},
      {action::start, action::power_loss, false},
  }));
  builder.add_write(1);
  if (stall == action::kill) builder.advance_time(5s);
  builder.add_action(stall, {0});
  builder.advance_time(60s);
  builder.add_action(stop, {0});
  builder.add_read(no_value);
  CHECK(builder.find_anomalies(check_registers) ==
        AnomalyNames{is_allowed ? "stale-read:unsynced-commit-log" : "stale-read"});
}

TEST_CASE("a completed repair puts earlier writes on every replica") {
  TestHistoryBuilder builder;
  AnomalyNames expected{"stale-read"};
  const OperationOptions one{.level = ConsistencyLevel::one};
  SECTION("so a read at ONE may not miss one") {
    builder.add_write(1, one);
    builder.add_action(action::repair, {1});
  }
  SECTION("but not later writes") {
    builder.add_action(action::repair, {1});
    builder.add_write(1, one);
    expected = {"stale-read:levels-do-not-overlap"};
  }
  SECTION("nor one whose only replica was wiped first") {
    builder.add_write(1, one);
    builder.add_action(action::wipe, {0});
    builder.add_action(action::repair, {1});
    expected = {"stale-read:replica-lost"};
  }
  SECTION("it restores a wiped replica") {
    builder.add_write(1);
    builder.add_action(action::wipe, {0});
    builder.add_action(action::repair, {1});
  }
  SECTION("a replacement streams what all the others hold") {
    builder.add_write(1, one);
    builder.add_action(action::repair, {1});
    builder.add_action(action::replace, {0});
  }
  builder.add_read(no_value, one);
  CHECK(builder.find_anomalies(check_registers) == expected);
}

TEST_CASE("a write that a stopped replica missed is on the others") {
  TestHistoryBuilder builder;
  const bool was_dead = GENERATE(false, true);
  builder.add_action(action::kill, {2});
  if (!was_dead) builder.add_action(action::start, {2});
  builder.add_write(1);
  builder.add_action(action::replace, {2});
  builder.add_action(action::wipe, {0});
  builder.add_final_read(no_value);
  CHECK(builder.find_anomalies(check_registers) ==
        AnomalyNames{was_dead ? "lost-write" : "lost-write:replica-lost"});
}

TEST_CASE("a repair covers only the ranges of its node") {
  const Layout layout = parse_topology("dc1:5");
  const Placement placement(layout, parse_rf("3", layout));
  const NodeId node = GENERATE(0, 1, 2, 3, 4);
  TestHistoryBuilder builder("dc1:5");
  builder.add_write(1, {.level = ConsistencyLevel::one});
  builder.add_action(action::repair, {node});
  builder.add_read(no_value, {.level = ConsistencyLevel::one});
  const bool is_replica =
      contains(placement.get_replicas(compute_murmur3_token(format_key(0))), node);
  CHECK(builder.find_anomalies(check_registers) ==
        AnomalyNames{is_replica ? "stale-read" : "stale-read:levels-do-not-overlap"});
}

TEST_CASE("a write at ANY must be in the final read once hints have drained") {
  Settings settings{{"commitlog_sync", "batch"}};
  Settings table_options;
  AnomalyNames expected{"lost-write:hint-only"};
  std::function<void(TestHistoryBuilder&)> inject_fault = [](TestHistoryBuilder&) {};
  SECTION("with no fault") { expected = {"lost-write"}; }
  SECTION("or with a kill of another node") {
    inject_fault = [](TestHistoryBuilder& builder) { builder.add_action(action::kill, {1}); };
    expected = {"lost-write"};
  }
  SECTION("or with a kill of its coordinator after the hint was flushed") {
    inject_fault = [](TestHistoryBuilder& builder) {
      builder.advance_time(20s);
      builder.add_action(action::kill, {0});
    };
    expected = {"lost-write"};
  }
  SECTION("unless its coordinator was killed before") {
    inject_fault = [](TestHistoryBuilder& builder) { builder.add_action(action::kill, {0}); };
  }
  SECTION("or hints have a size limit, which 0 is not") {
    settings["max_hints_size_per_host"] = GENERATE("0B", "10MiB");
    if (settings["max_hints_size_per_host"] == "0B") expected = {"lost-write"};
  }
  SECTION("or hints are off") { settings["hinted_handoff_enabled"] = "false"; }
  SECTION("or the hint expired") { table_options["gc_grace_seconds"] = "5"; }
  TestHistoryBuilder builder("dc1:3", table_options, settings);
  builder.add_insert(1, {.level = ConsistencyLevel::any});
  inject_fault(builder);
  builder.advance_time(10s);
  builder.add_action(action::drain, {});
  builder.add_set_read({}, {.level = ConsistencyLevel::all, .final = true});
  CHECK(builder.find_anomalies(check_sets) == expected);
}

TEST_CASE("a blocking read repair adds to what a weak write reached") {
  const ConsistencyLevel level = GENERATE(ConsistencyLevel::one, ConsistencyLevel::quorum);
  TestHistoryBuilder builder;
  builder.add_write(1, {.level = ConsistencyLevel::one});
  builder.add_read(1, {.level = level});
  builder.add_read(no_value);
  CHECK(builder.find_anomalies(check_registers) ==
        (level == ConsistencyLevel::quorum
             ? AnomalyNames{"non-monotonic-read", "stale-read"}
             : AnomalyNames{"non-monotonic-read:levels-do-not-overlap",
                            "stale-read:levels-do-not-overlap"}));
}

TEST_CASE("a range movement allows a miss only if the version can be on one side of it") {
  TestHistoryBuilder builder;
  AnomalyNames expected{"stale-read"};
  NemesisOperation join = builder.begin_action(action::join, {3}, make_grown_layout());
  const auto finish_join = [&] {
    builder.advance_time(5s);
    builder.end_action(join);
    builder.add_action(action::observed_new_ring, {0, 1, 2, 3}, -10ms);
  };
  SECTION("a write before streaming is streamed") {
    builder.add_write(1);
    finish_join();
  }
  SECTION("a later one that knows of the move waits for the pending replica") {
    builder.add_action(action::observed_range_movement, {0});
    builder.advance_time(4s);
    builder.add_write(1);
    finish_join();
  }
  SECTION("one that does not know may miss it") {
    builder.advance_time(4s);
    builder.add_write(1);
    finish_join();
    expected = {"stale-read:range-movement"};
  }
  SECTION("and so does read repair") {
    builder.add_action(action::observed_range_movement, {0});
    builder.advance_time(4s);
    builder.add_write(1, {.outcome = Outcome::info});
    builder.add_read(1);
    finish_join();
    expected = {"non-monotonic-read:range-movement"};
  }
  SECTION("a read on the old ring may miss a write on the new one") {
    builder.add_action(action::observed_range_movement, {0, 1, 2});
    builder.advance_time(4s);
    builder.add_action(action::observed_new_ring, {1}, -10ms);
    builder.add_write(1, {.node = 1});
    expected = {"stale-read:range-movement"};
  }
  SECTION("but not a write whose coordinator was later seen on the old ring") {
    builder.add_action(action::observed_range_movement, {0, 1, 2});
    builder.advance_time(4s);
    builder.add_write(1, {.node = 1});
    builder.add_read(no_value);
    finish_join();
  }
  builder.add_read(no_value);
  CHECK(builder.find_anomalies(check_registers) == expected);
}

TEST_CASE("a join that may stream from any replica allows a miss") {
  const std::string is_consistent = GENERATE("true", "false");
  TestHistoryBuilder builder(
      "dc1:3", {},
      {{"commitlog_sync", "batch"}, {"cassandra.consistent.rangemovement", is_consistent}});
  builder.add_write(1);
  builder.add_action(action::join, {3}, 0s, make_grown_layout());
  builder.add_action(action::observed_new_ring, {0, 1, 2, 3});
  builder.add_read(no_value);
  CHECK(builder.find_anomalies(check_registers) ==
        AnomalyNames{is_consistent == "true" ? "stale-read" : "stale-read:range-movement"});
}

TEST_CASE("a backdated write that nothing covers must last") {
  TestHistoryBuilder builder;
  builder.add_write(1, {.skew = -std::chrono::microseconds(TestHistoryBuilder::epoch)});
  builder.add_final_read(no_value);
  CHECK(builder.find_anomalies(check_registers) == AnomalyNames{"lost-write"});
}

TEST_CASE("a purged tombstone allows a resurrection only if a replica can keep the value") {
  Settings table_options{{"gc_grace_seconds", "10"}};
  ConsistencyLevel delete_level = ConsistencyLevel::all;
  Duration value_age = 20s;
  std::string_view after_delete = action::resume;
  bool is_allowed = false;
  SECTION("not after a delete at ALL") {}
  SECTION("unless a replica lost it") {
    after_delete = action::kill;
    is_allowed = true;
  }
  SECTION("or a hint of the value can outlive it") {
    value_age = 0s;
    is_allowed = true;
  }
  SECTION("after a delete at QUORUM") {
    delete_level = ConsistencyLevel::quorum;
    SECTION("it may") { is_allowed = true; }
    SECTION("but not if a repair spread it in time") { after_delete = action::repair; }
    SECTION("nor if only repaired tombstones are purged") {
      table_options["compaction"] =
          "{'class': 'SizeTieredCompactionStrategy', 'only_purge_repaired_tombstones': 'TRUE'}";
    }
    SECTION("nor in ScyllaDB's repair mode") {
      table_options["tombstone_gc"] = "{'mode': 'repair', 'propagation_delay_in_seconds': '3600'}";
    }
  }
  TestHistoryBuilder builder("dc1:3", table_options, periodic_sync);
  builder.add_write(1);
  builder.advance_time(value_age);
  builder.add_delete({.level = delete_level});
  builder.add_action(after_delete, {0});
  builder.advance_time(20s);
  builder.add_read(1);
  CHECK(builder.find_anomalies(check_registers) ==
        AnomalyNames{is_allowed ? "resurrection:gc-grace-passed" : "resurrection"});
}

TEST_CASE("a weak level is not blamed for a write that lost by its timestamp") {
  TestHistoryBuilder builder("dc1:3", {}, {{"commitlog_sync", "batch"}}, true);
  const Duration skew = GENERATE(0ms, 1500ms);
  builder.add_write(1, {.level = ConsistencyLevel::one, .node = 1, .skew = skew});
  builder.advance_time(100ms);
  builder.add_write(2, {.level = ConsistencyLevel::one});
  builder.add_read(1, {.level = ConsistencyLevel::one});
  // Its write time shows what n1's clock read.
  builder.advance_time(100ms);
  const PendingOperation later =
      builder.begin_operation(OperationFunction::write, 3, {.level = ConsistencyLevel::one}, {}, 1);
  builder.end_operation(later);
  builder.end_operation(builder.begin_operation(OperationFunction::read, no_value, {}, {}, 1), 3);
  History history = builder.take_history();
  history.setup.existing_cluster = true;
  history.setup.clock_uncertainty = 1520ms;

  const Result result = check_history(history, {check_registers}, ForbiddenAnomalies());
  REQUIRE(result.anomalies.size() == 1);
  CHECK(result.anomalies[0].cause == (skew == 0s ? "levels-do-not-overlap" : "clock-drift"));
  if (skew == 0s) return;
  CHECK_THAT(result.anomalies[0].witnesses.at(0).explanation,
             Catch::Contains("the clock of n2 was at least 1.5 s ahead"));
}

}  // namespace faultline::testing
