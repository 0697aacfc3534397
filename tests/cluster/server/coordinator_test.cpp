#include "tests/cluster/server/sim_cluster_fixture.h"

// Where a mechanism has a planted bug, its test runs with the bug and without.
namespace faultline::testing {

TEST_CASE("one acknowledgement does not satisfy QUORUM") {
  const std::string bug = GENERATE("", "quorum-off-by-one", "hint-counts-as-ack");
  const SimClusterFixture fixture({.bug = bug});
  fixture.drop_messages({1, 2}, {MessageKind::write});
  const cql::Response response = fixture.query_node(0, SimClusterFixture::format_insert(1, "a"));
  REQUIRE(response.error.has_value() == bug.empty());
  if (!response.error) return;
  CHECK(response.error->code == ErrorCode::write_timeout);
  CHECK(response.error->received == 1);
  CHECK(response.error->required == 2);
  CHECK(response.error->write_type == "SIMPLE");
}

TEST_CASE("LOCAL_QUORUM ignores acknowledgements from remote datacenters") {
  const std::string bug = GENERATE("", "local-quorum-counts-remote");
  const SimClusterFixture fixture(
      {.topology = "eu:3,us:3", .replicas = "'eu': 3, 'us': 3", .bug = bug});
  fixture.drop_messages({1, 2}, {MessageKind::write});
  CHECK(fixture
            .get_error_code(0, SimClusterFixture::format_insert(1, "a"),
                            ConsistencyLevel::local_quorum)
            .has_value() == bug.empty());
}

TEST_CASE("one copy of a write crosses to the other datacenter") {
  const TargetDriver cluster(make_cluster_config("sim", "eu:3,us:3"));
  int cross_dc_count = 0;
  cluster.target->set_message_observer([&](const ObservedMessage& message) {
    if (message.verb == internode::Verb::write && message.from < 3 && message.to >= 3)
      ++cross_dc_count;
  });
  cluster.start_cluster();
  cluster.create_table("'eu': 3, 'us': 3");
  cluster.execute_cql(0, SimClusterFixture::format_insert(1, "a"), ConsistencyLevel::all);
  CHECK(cross_dc_count == 1);
}

TEST_CASE("a read does not return what it could not repair") {
  const std::string bug = GENERATE("", "async-read-repair");
  const SimClusterFixture fixture({.settings = no_hints, .bug = bug});
  fixture.drop_messages({1, 2}, {MessageKind::write, MessageKind::read_repair});
  fixture.execute_cql(0, SimClusterFixture::format_insert(1, "a"), ConsistencyLevel::one);
  CHECK((fixture.get_error_code(0, "SELECT v FROM ks.t WHERE k = 1") == ErrorCode::read_timeout) ==
        bug.empty());
}

TEST_CASE("a speculative retry replaces a replica that misses a read or read repair") {
  const MessageKind lost = GENERATE(MessageKind::read, MessageKind::read_repair);
  const NodeId unresponsive = GENERATE(1, 2);
  const SimClusterFixture fixture({.settings = no_hints});
  fixture.set_link_rules({fixture.make_drop_rule({1, 2}, {MessageKind::write}),
                          fixture.make_drop_rule({unresponsive}, {lost})});
  fixture.execute_cql(0, SimClusterFixture::format_insert(1, "a"), ConsistencyLevel::one);
  CHECK(fixture.read_value(0, ConsistencyLevel::quorum) == "a");
  CHECK(fixture.read_value(3 - unresponsive) == "a");
}

TEST_CASE("the dynamic snitch avoids a slow replica") {
  const bool dynamic = GENERATE(true, false);
  const SimClusterFixture fixture({.settings = {{"dynamic_snitch", dynamic ? "true" : "false"}}});
  fixture.execute_cql(0, "ALTER TABLE ks.t WITH speculative_retry = 'NONE'");
  fixture.set_link_rules({{.from = {0}, .to = {1}, .loss_percent = 0, .delay = 300ms}});
  for (int i = 0; i < 10; ++i) fixture.read_value(0, ConsistencyLevel::quorum);
  const Time before = fixture.target->get_loop().get_time();
  fixture.read_value(0, ConsistencyLevel::quorum);
  CHECK((fixture.target->get_loop().get_time() - before < 300ms) == dynamic);
}

TEST_CASE("a scan of a ring of vnodes finds each row once, and repairs") {
  const SimClusterFixture fixture(
      {.topology = "dc1:5", .settings = no_hints, .tokens_per_node = 16});
  fixture.drop_messages({3}, {MessageKind::write});
  fixture.insert_rows(200, ConsistencyLevel::quorum);
  REQUIRE(fixture.count_local_rows(3) == 0);
  CHECK(fixture.execute_cql(3, "SELECT k FROM ks.t").get_row_count() == 200);
  CHECK(fixture.execute_cql(3, "SELECT k FROM ks.t LIMIT 77").get_row_count() == 77);
  CHECK(fixture.execute_cql(1, "SELECT k FROM ks.t", ConsistencyLevel::all).get_row_count() == 200);
  std::size_t replica_count = 0;
  for (NodeId node = 0; node < 5; ++node) replica_count += fixture.count_local_rows(node);
  CHECK(replica_count == 600);
}

TEST_CASE("a row that matches only on a stale replica is not returned") {
  const SimClusterFixture fixture({.settings = no_hints});
  fixture.execute_cql(0, SimClusterFixture::format_insert(2, "old"), ConsistencyLevel::all);
  fixture.drop_messages({2}, {MessageKind::write});
  fixture.execute_cql(0, SimClusterFixture::format_insert(2, "new"));
  CHECK(fixture
            .execute_cql(2, "SELECT k FROM ks.t WHERE v = 'old' ALLOW FILTERING",
                         ConsistencyLevel::one)
            .get_row_count() == 1);
  CHECK(fixture.execute_cql(2, "SELECT k FROM ks.t WHERE v = 'old' ALLOW FILTERING")
            .get_row_count() == 0);
  CHECK(fixture.get_coverage_count("replica-filtering") > 0);
}

TEST_CASE("a batch whose coordinator dies is finished from the batchlog") {
  const std::string bug = GENERATE("", "batchlog-removed-early");
  const SimClusterFixture fixture({.replicas = "'dc1': 1", .bug = bug});
  fixture.drop_messages({1}, {MessageKind::write});
  CHECK(fixture.get_error_code(0,
                               "BEGIN BATCH " + SimClusterFixture::format_insert(1, "a") + "; " +
                                   SimClusterFixture::format_insert(3, "a") + "; APPLY BATCH",
                               ConsistencyLevel::one) == ErrorCode::write_timeout);
  for (const NodeId node : {0, 1, 2}) fixture.control_process(node, ProcessAction::kill);
  fixture.heal_links();
  for (const NodeId node : {1, 2}) fixture.control_process(node, ProcessAction::start);
  fixture.advance_time(30s);
  CHECK(fixture.read_value(1) == (bug.empty() ? "a" : "none"));
  CHECK_FALSE(fixture.get_node_view(2)->has_pending_batches);
}

TEST_CASE("concurrent counter updates all count, once") {
  const std::string bug = GENERATE("", "counter-applied-twice");
  const SimClusterFixture fixture({.bug = bug});
  fixture.execute_cql(0, "CREATE TABLE ks.c (k int PRIMARY KEY, n counter)");
  fixture.set_link_rules({{.from = {0, 1, 2}, .to = {0, 1, 2}, .loss_percent = 0, .delay = 300ms}});
  const auto client = fixture.target->make_client(0, {});
  fixture.require_success([&](const StatusCallback& done) {
    const StatusCallback on_each_done = make_countdown_callback(50, done);
    for (int i = 0; i < 50; ++i) {
      client->send_query(
          "UPDATE ks.c SET n = n + 2 WHERE k = 1", {},
          [on_each_done](const cql::Response& response) {
            on_each_done(response.error ? Status::make_failure(response.error->message) : Status());
          });
    }
  });
  CHECK((fixture.execute_cql(1, "SELECT n FROM ks.c WHERE k = 1").get_cell(0, 0) ==
         to_bytes<std::int64_t>(100)) == bug.empty());
}

TEST_CASE("a counter's leader remembers its count over a delete, but not over a restart") {
  const bool restarts = GENERATE(false, true);
  const SimClusterFixture fixture({.topology = "dc1:1", .replicas = "'dc1': 1"});
  fixture.execute_cql(0, "CREATE TABLE ks.c (k int PRIMARY KEY, n counter)");
  fixture.execute_cql(0, "UPDATE ks.c SET n = n + 5 WHERE k = 1");
  fixture.execute_cql(0, "DELETE FROM ks.c WHERE k = 1");
  if (restarts) {
    fixture.control_process(0, ProcessAction::kill);
    fixture.control_process(0, ProcessAction::start);
  }
  fixture.execute_cql(0, "UPDATE ks.c SET n = n + 1 WHERE k = 1");
  CHECK(fixture.execute_cql(0, "SELECT n FROM ks.c").get_cell(0, 0) ==
        to_bytes<std::int64_t>(restarts ? 1 : 6));
}

TEST_CASE("a batch that the batchlog failed to store is not replayed") {
  const SimClusterFixture fixture({.replicas = "'dc1': 1"});
  // Key 1 belongs to n2, and key 3 to n1. Only n2 receives the batch.
  fixture.set_disk(1, DiskFault::full);
  fixture.drop_messages({2}, {MessageKind::batchlog});
  CHECK(fixture.get_error_code(0,
                               "BEGIN BATCH " + SimClusterFixture::format_insert(1, "a") + "; " +
                                   SimClusterFixture::format_insert(3, "a") + "; APPLY BATCH",
                               ConsistencyLevel::one));
  fixture.advance_time(30s);
  fixture.set_disk(1, DiskFault::none);
  fixture.control_process(1, ProcessAction::kill);
  fixture.control_process(1, ProcessAction::start);
  fixture.advance_time(30s);
  CHECK(fixture.count_local_rows(0) == 0);
  CHECK(fixture.count_local_rows(1) == 0);
}

}  // namespace faultline::testing
