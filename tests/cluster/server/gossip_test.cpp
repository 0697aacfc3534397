#include "tests/cluster/server/sim_cluster_fixture.h"

namespace faultline::testing {

TEST_CASE("a cluster forms without waiting for a gossip round") {
  const TargetDriver cluster(make_cluster_config("sim", "dc1:7"));
  cluster.start_cluster();
  CHECK(cluster.target->get_loop().get_time() < 100ms);
  CHECK(cluster.get_node_view(6)->live_nodes.size() == 7);
}

TEST_CASE("a dead node causes timeouts until it is convicted, and then Unavailable") {
  const SimClusterFixture fixture;
  fixture.advance_time(60s);
  fixture.control_process(2, ProcessAction::kill);
  fixture.advance_time(10s);
  CHECK(fixture.get_error_code(0, SimClusterFixture::format_insert(1, "a"),
                               ConsistencyLevel::all) == ErrorCode::write_timeout);
  fixture.advance_time(13s);
  CHECK(fixture.get_error_code(0, SimClusterFixture::format_insert(1, "a"),
                               ConsistencyLevel::all) == ErrorCode::unavailable);
  CHECK(fixture.get_error_code(0, "TRUNCATE ks.t") == ErrorCode::truncate);
}

TEST_CASE("a drained node is known to be down at once, and comes back by a restart") {
  const SimClusterFixture fixture;
  fixture.run_admin_command(2, AdminOperation::drain);
  fixture.advance_time(3s);
  CHECK(fixture.get_node_view(0)->live_nodes == NodeIds{0, 1});
  fixture.control_process(2, ProcessAction::kill);
  fixture.control_process(2, ProcessAction::start);
  fixture.advance_time(10ms);
  CHECK(fixture.get_node_view(0)->live_nodes == NodeIds{0, 1, 2});
}

TEST_CASE("a node remembers the ring while its peers are dead") {
  const SimClusterFixture fixture;
  for (const NodeId node : {0, 1, 2}) fixture.control_process(node, ProcessAction::power_loss);
  fixture.control_process(0, ProcessAction::start);
  CHECK(fixture.get_node_view(0)->ring_nodes == NodeIds{0, 1, 2});
  CHECK(fixture.get_error_code(0, SimClusterFixture::format_insert(1, "a")) ==
        ErrorCode::unavailable);
}

TEST_CASE("a wiped node with a slow clock is marked up, and receives the schema") {
  const SimClusterFixture fixture;
  fixture.kill_and_wait_for_convergence(2);
  fixture.set_clock_offset(2, -1h);
  fixture.control_process(2, ProcessAction::wipe);
  fixture.control_process(2, ProcessAction::start);
  fixture.advance_time(60s);
  fixture.execute_cql(0, SimClusterFixture::format_insert(1, "a"), ConsistencyLevel::all);
  CHECK(fixture.read_value(2) == "a");
}

TEST_CASE("a schema change reaches a node that was partitioned") {
  const SimClusterFixture fixture;
  fixture.drop_messages({2}, {});
  REQUIRE_FALSE(fixture.get_error_code(0, "CREATE TABLE ks.late (k int PRIMARY KEY)"));
  fixture.advance_time(5s);
  CHECK(fixture.get_error_code(2, "SELECT * FROM ks.late") == ErrorCode::invalid);
  fixture.heal_links();
  fixture.advance_time(5s);
  CHECK_FALSE(fixture.get_error_code(2, "SELECT * FROM ks.late"));
}

TEST_CASE("skew expires messages only within its window") {
  struct SkewCase {
    Duration offset;
    bool is_timeout_enabled;
    bool is_delivered;
  };
  const SkewCase test =
      GENERATE(SkewCase{1500ms, true, true}, SkewCase{3s, true, false}, SkewCase{-3s, true, true},
               SkewCase{16min, true, true}, SkewCase{3s, false, true});
  Settings settings = no_hints;
  settings["internode_timeout"] = test.is_timeout_enabled ? "true" : "false";
  const SimClusterFixture fixture({.settings = settings});
  fixture.set_clock_offset(2, test.offset);
  fixture.advance_time(12s);
  CHECK(!fixture.get_error_code(0, SimClusterFixture::format_insert(1, "a"),
                                ConsistencyLevel::all) == test.is_delivered);
  CHECK((fixture.read_value(2) == "a") == test.is_delivered);
}

}  // namespace faultline::testing
