#include "tests/cluster/server/sim_cluster_fixture.h"

namespace faultline::testing {

TEST_CASE("a hint keeps the timestamp of its write") {
  const std::string bug = GENERATE("", "hint-gets-new-timestamp");
  const SimClusterFixture fixture({.bug = bug});
  fixture.drop_messages({2}, {MessageKind::write});
  fixture.execute_cql(0, SimClusterFixture::format_insert(1, "old"));
  fixture.heal_links();
  fixture.execute_cql(0, SimClusterFixture::format_insert(1, "new"), ConsistencyLevel::all);
  fixture.advance_time(30s);
  CHECK(fixture.get_coverage_count("hint-replay") == 1);
  CHECK_FALSE(fixture.get_node_view(0)->has_pending_hints);
  CHECK(fixture.read_value(2) == (bug.empty() ? "new" : "old"));
}

TEST_CASE("unflushed hints are lost when their coordinator is killed") {
  const bool flushed = GENERATE(true, false);
  const SimClusterFixture fixture({.settings = {{"hints_flush_period", "1m"}}});
  fixture.kill_and_wait_for_convergence(2);
  fixture.execute_cql(0, SimClusterFixture::format_insert(1, "a"));
  fixture.advance_time(flushed ? 60s : 1s);
  fixture.control_process(0, ProcessAction::kill);
  for (const NodeId node : {0, 2}) fixture.control_process(node, ProcessAction::start);
  fixture.advance_time(30s);
  CHECK(fixture.read_value(2) == (flushed ? "a" : "none"));
}

TEST_CASE("no hint is kept beyond the window, and none is delivered beyond gc_grace") {
  struct HintExpiryCase {
    Duration before_write;
    Duration after_write;
    bool delivered;
  };
  const HintExpiryCase test =
      GENERATE(HintExpiryCase{2h, 9 * 24h, true}, HintExpiryCase{4h, 1h, false},
               HintExpiryCase{2h, 11 * 24h, false});
  const SimClusterFixture fixture;
  fixture.kill_and_wait_for_convergence(2);
  fixture.advance_time(test.before_write);
  fixture.execute_cql(0, SimClusterFixture::format_insert(1, "a"));
  fixture.advance_time(test.after_write);
  fixture.control_process(2, ProcessAction::start);
  fixture.advance_time(30s);
  CHECK(fixture.read_value(2) == (test.delivered ? "a" : "none"));
  CHECK_FALSE(fixture.get_node_view(0)->has_pending_hints);
}

TEST_CASE("the throttle is shared among the other nodes") {
  const SimClusterFixture fixture({.settings = {{"hinted_handoff_throttle", "2KiB"}}});
  fixture.kill_and_wait_for_convergence(2);
  for (int key = 0; key < 100; ++key)
    fixture.execute_cql(0, SimClusterFixture::format_insert(key, std::string(1000, 'x')));
  fixture.control_process(2, ProcessAction::start);
  fixture.advance_time(70s);
  CHECK(fixture.count_local_rows(2) > 35);
  CHECK(fixture.count_local_rows(2) < 65);
  fixture.advance_time(70s);
  CHECK(fixture.count_local_rows(2) == 100);
}

TEST_CASE("a hint does not undo a truncation") {
  const SimClusterFixture fixture;
  fixture.drop_messages({2}, {MessageKind::write});
  fixture.execute_cql(0, SimClusterFixture::format_insert(1, "a"));
  fixture.execute_cql(0, "TRUNCATE ks.t");
  fixture.advance_time(30s);
  CHECK(fixture.get_coverage_count("hint-replay") == 1);
  CHECK(fixture.read_value(0, ConsistencyLevel::all) == "none");
}

TEST_CASE("a decommissioned node transfers its hints") {
  const SimClusterFixture fixture({.topology = "dc1:4", .replicas = "'dc1': 1"});
  fixture.execute_cql(3, SimClusterFixture::format_insert(1, "a"),
                      ConsistencyLevel::any);  // key 1 lives on n3
  fixture.drop_messages({2}, {MessageKind::write, MessageKind::hint});
  fixture.execute_cql(3, SimClusterFixture::format_insert(1, "b"), ConsistencyLevel::any);
  fixture.run_admin_command(3, AdminOperation::decommission);
  CHECK(fixture.read_value(2) == "a");
  fixture.heal_links();
  fixture.advance_time(30s);
  CHECK(fixture.read_value(2) == "b");
}

TEST_CASE("hints survive a temporary disk fault on the node that holds them") {
  const DiskFault fault = GENERATE(DiskFault::flipped_bits, DiskFault::failing, DiskFault::full);
  const Duration delay_before_fault = GENERATE(as<Duration>(), 0s, 25s);
  const SimClusterFixture fixture({.topology = "dc1:2", .replicas = "'dc1': 2"});
  constexpr int round_count = 12;
  for (int round = 0; round < round_count; ++round) {
    fixture.drop_messages({1}, {MessageKind::write, MessageKind::hint});
    fixture.execute_cql(0, SimClusterFixture::format_insert(round, "a"), ConsistencyLevel::one);
    fixture.advance_time(delay_before_fault);
    fixture.set_disk(0, fault);
    fixture.heal_links();
    fixture.advance_time(30s);
    fixture.set_disk(0, DiskFault::none);
    fixture.advance_time(30s);
  }
  CHECK(fixture.count_local_rows(1) == round_count);
  CHECK_FALSE(fixture.get_node_view(0)->has_pending_hints);
}

}  // namespace faultline::testing
