#include "tests/cluster/server/sim_cluster_fixture.h"

namespace faultline::testing {
namespace {

const std::string conditional_insert = SimClusterFixture::format_insert(1, "a") + " IF NOT EXISTS";

bool is_applied(const cql::Response& response) {
  return !response.error && response.get_cell(0, 0) == "\x01";
}

}  // namespace

TEST_CASE("at most one of several concurrent conditional inserts is applied") {
  const std::string bug = GENERATE("", "paxos-forgets-promise");
  const SimClusterFixture fixture({.bug = bug});
  fixture.set_link_rules({{.from = {0, 1, 2}, .to = {0, 1, 2}, .loss_percent = 0, .jitter = 5ms}});
  std::vector<std::unique_ptr<cql::Client>> clients;
  for (const NodeId node : {0, 1, 2}) clients.push_back(fixture.target->make_client(node, {}));
  std::map<int, int> key_counts_by_applied_count;
  for (int key = 0; key < 300; ++key) {
    int applied_count = 0;
    fixture.require_success([&](const StatusCallback& done) {
      const StatusCallback on_each_done = make_countdown_callback(clients.size(), done);
      for (const auto& client : clients) {
        EventLoop& loop = fixture.target->get_loop();
        loop.schedule_task(loop.get_random().next_between(0ms, 20ms), [&, on_each_done] {
          client->send_query(SimClusterFixture::format_insert(key, "a") + " IF NOT EXISTS", {},
                             [&, on_each_done](const cql::Response& response) {
                               applied_count += is_applied(response) ? 1 : 0;
                               on_each_done({});
                             });
        });
      }
    });
    ++key_counts_by_applied_count[std::min(applied_count, 2)];
  }
  CHECK(key_counts_by_applied_count[1] > 100);
  CHECK((key_counts_by_applied_count[2] == 0) == bug.empty());
}

TEST_CASE("an accepted proposal survives a power loss, and the next reader finishes it") {
  const SimClusterFixture fixture({.settings = no_hints});
  fixture.drop_messages({1, 2}, {MessageKind::paxos_commit});
  const cql::Response response = fixture.query_node(0, conditional_insert);
  REQUIRE(response.error);
  CHECK(response.error->write_type == "CAS");
  for (const NodeId node : {0, 1, 2}) fixture.control_process(node, ProcessAction::power_loss);
  fixture.heal_links();
  for (const NodeId node : {1, 2}) fixture.control_process(node, ProcessAction::start);
  CHECK(fixture.read_value(1, ConsistencyLevel::quorum) == "none");
  CHECK(fixture.read_value(1, ConsistencyLevel::serial) == "a");
  CHECK(fixture.get_coverage_count("paxos-foreign-proposal") == 1);
}

TEST_CASE("a serial read invalidates a proposal that it did not see") {
  SimClusterOptions setup = GENERATE(
      SimClusterOptions{}, SimClusterOptions{.bug = "paxos-skips-empty-proposal"},
      SimClusterOptions{
          .settings = {{"paxos_variant", "v1_without_linearizable_reads_or_rejected_writes"}}});
  const bool fixed = setup.bug.empty() && setup.settings.empty();
  const SimClusterFixture fixture(setup);
  fixture.drop_messages({1, 2}, {MessageKind::paxos_propose});
  CHECK(fixture.get_error_code(0, conditional_insert) == ErrorCode::write_timeout);
  fixture.drop_messages({0}, {MessageKind::paxos_prepare, MessageKind::paxos_propose});
  CHECK(fixture.read_value(1, ConsistencyLevel::serial) == "none");
  fixture.heal_links();
  CHECK(fixture.read_value(0, ConsistencyLevel::serial) == (fixed ? "none" : "a"));
}

TEST_CASE("conditional writes stay in order under skew") {
  const SimClusterFixture fixture;
  fixture.set_clock_offset(0, 1500ms);
  CHECK(is_applied(fixture.execute_cql(0, conditional_insert)));
  CHECK(is_applied(fixture.execute_cql(1, "UPDATE ks.t SET v = 'b' WHERE k = 1 IF v = 'a'")));
  CHECK(fixture.read_value(2, ConsistencyLevel::serial) == "b");
  CHECK(is_applied(fixture.execute_cql(2, "DELETE FROM ks.t WHERE k = 1 IF v = 'b'")));
  CHECK(fixture.read_value(1, ConsistencyLevel::serial) == "none");
}

TEST_CASE("LOCAL_SERIAL needs only its own datacenter") {
  const SimClusterFixture fixture({.topology = "eu:3,us:3", .replicas = "'eu': 3, 'us': 3"});
  for (const NodeId node : {3, 4, 5}) fixture.control_process(node, ProcessAction::kill);
  fixture.wait_for_convergence();
  CHECK(fixture.get_error_code(0, "SELECT v FROM ks.t WHERE k = 1", ConsistencyLevel::serial) ==
        ErrorCode::unavailable);
  CHECK(fixture.read_value(0, ConsistencyLevel::local_serial) == "none");
}

}  // namespace faultline::testing
