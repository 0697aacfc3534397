#include <atomic>

#include "base/bytes.h"
#include "tests/e2e_targets/target_driver.h"

namespace faultline::testing {
namespace {

void check_links(const TargetDriver& cluster, const std::atomic<int>& dropped_write_count) {
  cluster.set_link_rules({{.from = {0}, .to = {2}, .kinds = {internode::MessageKind::write}}});
  cluster.execute_cql(0, "INSERT INTO ks.t (k, v) VALUES (1, 'a')");
  CHECK(cluster.count_local_rows(1) == 1);
  CHECK(cluster.count_local_rows(2) == 0);
  CHECK(dropped_write_count >= 1);

  cluster.set_link_rules({{.from = {0}, .to = {1, 2}, .loss_percent = 0, .delay = 300ms}});
  const Time start_time = cluster.target->get_loop().get_time();
  // Larger than a frame.
  const std::string large(300'000, 'x');
  cluster.execute_cql(0, "INSERT INTO ks.t (k, v) VALUES (2, '" + large + "')",
                      ConsistencyLevel::all);
  CHECK(cluster.target->get_loop().get_time() - start_time >= 300ms);
  CHECK((cluster.execute_cql(2, "SELECT v FROM ks.t WHERE k = 2", ConsistencyLevel::node_local)
             .get_cell(0, 0) == large));

  cluster.set_link_rules({});
  cluster.run_admin_command(2, AdminOperation::repair);
  CHECK(cluster.count_local_rows(2) == 2);
}

// Checks that the write time of `key`, minus `offset`, is between the start and end of the write.
void check_clock(const TargetDriver& cluster, NodeId node, int key, Duration offset) {
  const Timestamp before = cluster.target->get_loop().get_wall_clock();
  const std::string where = " WHERE k = " + std::to_string(key);
  cluster.execute_cql(node, "UPDATE ks.t SET v = 'a'" + where, ConsistencyLevel::one);
  const Timestamp after = cluster.target->get_loop().get_wall_clock();
  const auto read =
      cluster.execute_cql(node, "SELECT WRITETIME(v) FROM ks.t" + where, ConsistencyLevel::one);
  const Timestamp written =
      ByteReader(*read.get_cell(0, 0)).read_fixed<Timestamp>() - to_micros(offset);
  CHECK(written >= before - 1000);
  CHECK(written <= after + 1000);
}

void check_faults(const std::string& target) {
  TargetDriver cluster(make_cluster_config(target, "dc1:3",
                                           {{"commitlog_sync", "batch"},
                                            {"hinted_handoff_enabled", "false"},
                                            {"dynamic_snitch", "false"}}));
  static std::atomic<int> dropped_write_count;
  dropped_write_count = 0;
  cluster.target->set_message_observer([](const ObservedMessage& message) {
    if (!message.arrival_time && message.verb == internode::Verb::write && message.to == 2)
      ++dropped_write_count;
  });
  cluster.start_cluster();
  CHECK(cluster.get_node_view(1)->live_nodes == NodeIds{0, 1, 2});
  cluster.create_table("'dc1': 3");
  check_links(cluster, dropped_write_count);
  for (const auto verb : {AdminOperation::flush, AdminOperation::compact, AdminOperation::cleanup,
                          AdminOperation::replay_batchlog}) {
    cluster.run_admin_command(0, verb);
  }
  cluster.require_success(
      [&](const StatusCallback& done) { wait_for_pending_replay(*cluster.target, 1min, done); });

  cluster.control_process(1, ProcessAction::pause);
  CHECK(cluster.target->is_running(1));
  CHECK_FALSE(cluster.get_node_view(1));
  cluster.require_success([&](const StatusCallback& done) {
    cluster.target->get_controls().clock->set_clock_offset(1, 750ms, done);
  });
  cluster.control_process(1, ProcessAction::resume);
  check_clock(cluster, 1, 3, 750ms);

  cluster.control_process(1, ProcessAction::kill);
  CHECK_FALSE(cluster.target->is_running(1));
  CHECK(cluster.query_node(1, "SELECT k FROM ks.t").error->code == cql::ErrorCode::not_sent);
  cluster.control_process(1, ProcessAction::start);
  CHECK(cluster.count_local_rows(1) == 3);
  check_clock(cluster, 1, 4, 750ms);
}

void check_membership(const std::string& target) {
  const TargetDriver cluster(make_cluster_config(
      target, "dc1:2", {{"commitlog_sync", "batch"}, {"phi_convict_threshold", "5"}}));
  cluster.start_cluster();
  cluster.create_table("'dc1': 3");
  cluster.execute_cql(0, "INSERT INTO ks.t (k, v) VALUES (1, 'a')");

  cluster.require_success([&](const StatusCallback& done) {
    cluster.target->get_controls().membership->add_node({"dc1", "rack1", {77}}, true, done);
  });
  cluster.wait_for_convergence();
  CHECK(cluster.count_local_rows(2) == 1);

  cluster.control_process(1, ProcessAction::kill);
  cluster.control_process(1, ProcessAction::wipe);
  cluster.control_process(1, ProcessAction::start);
  cluster.wait_for_convergence();
  cluster.require_success(
      [&](const StatusCallback& done) { wait_for_schema_agreement(*cluster.target, 2min, done); });
  CHECK(cluster.count_local_rows(1) == 0);
  cluster.run_admin_command(1, AdminOperation::rebuild);
  CHECK(cluster.count_local_rows(1) == 1);

  cluster.run_admin_command(1, AdminOperation::drain);
  CHECK_FALSE(cluster.get_node_view(1)->is_serving);
  cluster.control_process(1, ProcessAction::kill);
  cluster.control_process(1, ProcessAction::replace);
  cluster.wait_for_convergence();
  CHECK(cluster.count_local_rows(1) == 1);

  cluster.control_process(0, ProcessAction::kill);
  cluster.target->get_controls().membership->reconfigure_node(0, {"dc1", "rack2"}, {});
  const Status start_status =
      wait_for_callback(cluster.target->get_loop(), [&](const StatusCallback& done) {
        cluster.target->get_controls().process->control_process(0, ProcessAction::start, done);
      });
  CHECK_THAT(start_status.get_message(),
             Catch::StartsWith("n1 did not start") && Catch::Contains("rack2"));
  cluster.target->get_controls().membership->reconfigure_node(0, {"dc1", "rack2"},
                                                              {{"cassandra.ignore_rack", "true"}});
  cluster.control_process(0, ProcessAction::start);
  cluster.wait_for_convergence();
  CHECK(cluster.execute_cql(0, "SELECT rack FROM system.local", ConsistencyLevel::one)
            .get_cell(0, 0) == "rack2");

  cluster.run_admin_command(2, AdminOperation::decommission);
  CHECK_FALSE(cluster.target->is_running(2));
  cluster.control_process(1, ProcessAction::kill);
  cluster.wait_for_convergence();
  cluster.run_admin_command(0, AdminOperation::remove_node, 1);
  CHECK(cluster.get_node_view(0)->ring_nodes == NodeIds{0});
  CHECK(cluster.target->get_layout()[1].tokens.empty());
}

TEST_CASE("faults take effect on local nodes") { check_faults("local"); }
TEST_CASE("local nodes join and leave the ring", "[.long]") { check_membership("local"); }
TEST_CASE("faults take effect on Cassandra", "[cassandra]") { check_faults("cassandra"); }
TEST_CASE("faults take effect on Cassandra 4.1", "[.long]") { check_faults("cassandra:4.1"); }
TEST_CASE("Cassandra nodes join and leave the ring", "[.long]") { check_membership("cassandra"); }
TEST_CASE("Cassandra 4.1 nodes join and leave the ring", "[.long]") {
  check_membership("cassandra:4.1");
}

TEST_CASE("settings that Cassandra rejects are reported as input errors", "[cassandra]") {
  const auto start_with_setting = [](const std::string& key, const std::string& value) {
    TargetDriver(make_cluster_config("cassandra", "dc1:1", {{key, value}})).start_cluster();
  };
  CHECK_THROWS_MATCHES(start_with_setting("hinted_handof_enabled", "false"), InputError,
                       Catch::Message("this Cassandra has no setting 'hinted_handof_enabled'; "
                                      "did you mean 'hinted_handoff_enabled'?"));
  CHECK_THROWS_WITH(start_with_setting("max_hint_window", "soon"),
                    Catch::StartsWith("Cassandra rejects max_hint_window=soon") &&
                        Catch::Contains("Invalid duration"));
  CHECK_THROWS_WITH(start_with_setting("phi_convict_threshold", "1"),
                    Catch::StartsWith("Cassandra rejects") && Catch::Contains("between 5 and 16"));
}

TEST_CASE("a cluster config is validated before any node starts") {
  const auto get_profile = [](const std::string& target, Settings settings = {}) {
    return get_target_profile(make_cluster_config(target, "dc1:3", std::move(settings)));
  };
  CHECK(get_profile("cassandra").version == "5.0.9");
  CHECK(get_profile("Cassandra:4.1").version == "4.1.10");
  CHECK_THROWS_WITH(get_profile("casandra"), Catch::Contains("did you mean 'cassandra'"));
  CHECK_THROWS_WITH(get_profile("cassandra:3.11.4"), Catch::Contains("too old"));
  CHECK_THROWS_WITH(get_profile("cassandra:/no/such"), Catch::Contains("neither"));
  CHECK_THROWS_WITH(get_profile("cassandra", {{"rpc_address", "x"}}),
                    Catch::Contains("cannot be set"));

  const TestDirectory release;
  CHECK_THROWS_WITH(get_profile("cassandra:" + release.get_path().string()),
                    Catch::Contains("not a Cassandra release"));
  std::filesystem::create_directory(release.get_path() / "lib");
  release.create_file("lib/apache-cassandra-5.1-beta1.jar", "");
  CHECK(get_profile("cassandra:" + release.get_path().string()).version == "5.1-beta1");
}

}  // namespace
}  // namespace faultline::testing
