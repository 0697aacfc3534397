#include "tests/cluster/server/sim_cluster_fixture.h"

namespace faultline::testing {
namespace {

std::size_t count_stored_rows(const SimClusterFixture& fixture) {
  std::size_t count = 0;
  for (const NodeId node : list_all_nodes(fixture.target->get_layout())) {
    if (fixture.target->is_running(node)) count += fixture.count_local_rows(node);
  }
  return count;
}

Status try_admin(const SimClusterFixture& fixture, NodeId node, const AdminCommand& command) {
  return wait_for_callback(fixture.target->get_loop(), [&](const StatusCallback& done) {
    fixture.target->get_controls().admin->run_admin_command(node, command, done);
  });
}

}  // namespace

TEST_CASE("repair synchronizes all replicas of a node's ranges") {
  const std::string bug = GENERATE("", "repair-skips-range");
  const SimClusterFixture fixture({.settings = no_hints, .bug = bug});
  for (const NodeId node : {0, 1, 2}) {
    fixture.drop_messages({0, 1, 2}, {MessageKind::write});
    for (int key = node; key < 90; key += 3)
      fixture.execute_cql(node, SimClusterFixture::format_insert(key, std::string(20'000, 'x')),
                          ConsistencyLevel::one);
  }
  REQUIRE(count_stored_rows(fixture) == 90);
  fixture.run_admin_command(1, AdminOperation::repair);
  CHECK((count_stored_rows(fixture) == 270) == bug.empty());

  const std::uint64_t stream_count = fixture.get_coverage_count("repair-stream");
  fixture.run_admin_command(1, AdminOperation::repair);
  CHECK(fixture.get_coverage_count("repair-stream") == stream_count);
  fixture.kill_and_wait_for_convergence(2);
  CHECK_THAT(try_admin(fixture, 0, {AdminOperation::repair, "ks"}).get_message(),
             Catch::Contains("not alive"));
}

TEST_CASE("a joining node gets the writes that its stream misses") {
  const std::string bug = GENERATE("", "write-skips-pending-replica");
  const SimClusterFixture fixture({.replicas = "'dc1': 1", .bug = bug});
  std::optional<Status> joined;
  fixture.target->get_controls().membership->add_node(
      {"dc1", "rack1", {-4'000'000'000'000'000'000}}, true,
      [&](const Status& status) { joined = status; });
  fixture.set_link_rules(
      {{.from = {1}, .to = {3}, .kinds = {MessageKind::other}, .loss_percent = 0, .delay = 2s}});
  while (fixture.get_coverage_count("range-stream") == 0) fixture.advance_time(100ms);
  fixture.advance_time(100ms);
  CHECK(fixture.get_node_view(0)->moving_nodes == NodeIds{3});
  fixture.execute_cql(0, SimClusterFixture::format_insert(1, "a"));
  fixture.advance_time(5s);
  REQUIRE(joined);
  CHECK(fixture.read_value(0, ConsistencyLevel::quorum) == (bug.empty() ? "a" : "none"));
}

TEST_CASE("every row keeps its three replicas as nodes join and leave") {
  const SimClusterFixture fixture(
      {.topology = "dc1:2+2+1", .settings = no_hints, .tokens_per_node = 4});
  fixture.insert_rows(100);
  fixture.require_success([&](const StatusCallback& done) {
    fixture.target->get_controls().membership->add_node(
        {"dc1", "rack3", {-77, 5'000'000'000'000'000'000}}, true, done);
  });
  fixture.advance_time(1s);
  CHECK(count_stored_rows(fixture) > 300);
  for (NodeId node = 0; node < 5; ++node) {
    fixture.run_admin_command(node, AdminOperation::flush);  // a cleanup leaves the memtable alone
    fixture.run_admin_command(node, AdminOperation::cleanup);
  }
  CHECK(count_stored_rows(fixture) == 300);

  fixture.run_admin_command(1, AdminOperation::decommission);
  CHECK(count_stored_rows(fixture) == 300);

  CHECK_THAT(try_admin(fixture, 0, {AdminOperation::remove_node, "", 2}).get_message(),
             Catch::Contains("alive"));
  fixture.kill_and_wait_for_convergence(2);
  fixture.run_admin_command(0, AdminOperation::remove_node, 2);
  CHECK(count_stored_rows(fixture) == 300);

  fixture.kill_and_wait_for_convergence(4);
  fixture.control_process(4, ProcessAction::replace);
  fixture.wait_for_convergence();
  CHECK(count_stored_rows(fixture) == 300);
  CHECK(fixture.get_node_view(4)->ring_nodes == NodeIds{0, 3, 4, 5});
  CHECK(fixture.execute_cql(4, "SELECT k FROM ks.t", ConsistencyLevel::one).get_row_count() == 100);
}

TEST_CASE("a new datacenter is empty until it is rebuilt") {
  const SimClusterFixture fixture({.topology = "eu:3,us:2", .replicas = "'eu': 3"});
  fixture.insert_rows(50);
  fixture.execute_cql(
      0,
      "ALTER KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', 'eu': 3, "
      "'us': 2}");
  CHECK(fixture.read_value(3, ConsistencyLevel::local_quorum) == "none");
  CHECK_FALSE(
      try_admin(fixture, 3, {.operation = AdminOperation::rebuild, .source_dc = "asia"}).is_ok());
  CHECK(try_admin(fixture, 3, {.operation = AdminOperation::rebuild, .source_dc = "eu"}).is_ok());
  CHECK(fixture.count_local_rows(3) == 50);
}

TEST_CASE("a node starts in another rack only with cassandra.ignore_rack") {
  const SimClusterFixture fixture;
  fixture.control_process(2, ProcessAction::kill);
  fixture.target->get_controls().membership->reconfigure_node(2, {"dc1", "elsewhere"}, {});
  const Status start_status =
      wait_for_callback(fixture.target->get_loop(), [&](const StatusCallback& done) {
        fixture.target->get_controls().process->control_process(2, ProcessAction::start, done);
      });
  CHECK_THAT(start_status.get_message(), Catch::Contains("cassandra.ignore_rack"));
  fixture.target->get_controls().membership->reconfigure_node(2, {"dc1", "elsewhere"},
                                                              {{"cassandra.ignore_rack", "true"}});
  fixture.control_process(2, ProcessAction::start);
  CHECK(fixture.execute_cql(2, "SELECT rack FROM system.local").get_cell(0, 0) == "elsewhere");
}

TEST_CASE("streams of several chunks complete despite lost messages") {
  const SimClusterFixture fixture(
      {.topology = "dc1:2", .replicas = "'dc1': 2", .settings = no_hints});
  for (const NodeId node : {0, 1}) {
    fixture.drop_messages({0, 1}, {MessageKind::write});
    for (int key = node; key < 120; key += 2)
      fixture.execute_cql(node, SimClusterFixture::format_insert(key, std::string(40'000, 'x')),
                          ConsistencyLevel::one);
  }
  std::optional<Status> repaired;
  fixture.set_link_rules({{.from = {0, 1},
                           .to = {0, 1},
                           .kinds = {MessageKind::other},
                           .loss_percent = 0,
                           .delay = 100ms}});
  fixture.target->get_controls().admin->run_admin_command(
      0, {AdminOperation::repair, "ks"}, [&](const Status& status) { repaired = status; });
  while (fixture.get_coverage_count("repair-stream") == 0) fixture.advance_time(10ms);
  for (const NodeId receiver : {0, 1, 0, 1}) {
    fixture.drop_messages({receiver}, {MessageKind::other});
    fixture.advance_time(12s);
    fixture.set_link_rules({{.from = {0, 1},
                             .to = {0, 1},
                             .kinds = {MessageKind::other},
                             .loss_percent = 0,
                             .delay = 1s}});
    fixture.advance_time(7s);
  }
  fixture.heal_links();
  fixture.advance_time(10s);
  REQUIRE(repaired);
  CHECK(repaired->is_ok());
  CHECK(count_stored_rows(fixture) == 240);
}

TEST_CASE("cleanup is rejected only on a node that has pending ranges") {
  const SimClusterFixture fixture({.replicas = "'dc1': 1"});
  fixture.target->get_controls().admin->run_admin_command(1, {AdminOperation::decommission},
                                                          [](const Status&) {});
  fixture.advance_time(1s);
  CHECK_THAT(try_admin(fixture, 2, {AdminOperation::cleanup, "ks"}).get_message(),
             Catch::Contains("pending ranges"));
  CHECK(try_admin(fixture, 0, {AdminOperation::cleanup, "ks"}).is_ok());
  fixture.advance_time(20s);
  CHECK(try_admin(fixture, 2, {AdminOperation::cleanup, "ks"}).is_ok());
}

}  // namespace faultline::testing
