#include <csignal>

#include "cluster/existing/quorum_guard.h"
#include "tests/e2e_targets/daemon_cluster_fixture.h"
#include "topology/layout.h"

namespace faultline::testing {
namespace {

using Catch::Contains;

TEST_CASE("the quorum guard permits one unavailable node per datacenter") {
  const Layout layout = parse_topology("eu:3,us:3");
  const Replication replication = parse_rf("eu:3,us:2", layout);
  CHECK(existing::can_keep_quorums({1}, layout, replication));
  CHECK_FALSE(existing::can_keep_quorums({0, 1}, layout, replication));
  CHECK_FALSE(existing::can_keep_quorums({4}, layout, replication));
  CHECK(existing::find_isolated_nodes({{{0, 2}, {1}}}, layout) == existing::NodeSet{1});
  CHECK(existing::find_isolated_nodes({{{0, 1, 2}, {3, 4, 5}}}, layout).empty());
}

TEST_CASE("a cluster from `cluster up` accepts `cluster do` and runs") {
  const DaemonClusterFixture cluster("dc1:3");
  CHECK_THAT(cluster.run_command(254, "cluster up"), Contains("already running"));
  cluster.execute_cql(
      "CREATE KEYSPACE shop WITH replication = {'class': 'NetworkTopologyStrategy', 'dc1': 3}");
  cluster.execute_cql("CREATE TABLE shop.registers (k int PRIMARY KEY)");
  cluster.execute_cql("INSERT INTO shop.registers (k) VALUES (7)");
  cluster.run_command(0, "cluster do flush all");
  CHECK_THAT(cluster.run_command(254, "cluster do kil n3"), Contains("did you mean 'kill'"));

  cluster.run_command(0, "cluster do kill n3");
  CHECK_THAT(cluster.run_command(2, "cluster status"), Contains("n3 is dead"));
  CHECK_THAT(cluster.run_command(2, "run --target cluster.toml --json"), Contains("\"unhealthy\""));
  cluster.run_command(0, "cluster heal");
  CHECK_THAT(cluster.run_command(0, "cluster status"), Contains("All nodes are reachable"));

  cluster.write_variant_file(R"(, "quorum-loss")", "");
  CHECK_THAT(cluster.run_command(254, "run --target other.toml --nemesis kill:all"),
             Contains("quorum-loss"));
  cluster.write_variant_file("format = 1", "format = 1\nkeyspace = 'shop'");
  CHECK_THAT(cluster.run_command(0, "run --target other.toml --dry-run"),
             Contains("CREATE TABLE faultline_") && Contains("act"));
  cluster.run_command(
      0, "run --target other.toml --nemesis kill:one --time-limit 2 --nemesis-interval 0.5");
  // The run has created and dropped its table without affecting the user's table of the same name.
  CHECK_THAT(cluster.execute_cql("SELECT k FROM shop.registers"), Contains("k = 7"));
  CHECK_THAT(cluster.execute_cql(
                 "SELECT table_name FROM system_schema.tables WHERE keyspace_name = 'shop'"),
             !Contains("_registers"));

  cluster.execute_cql("ALTER KEYSPACE shop WITH durable_writes = false");
  CHECK_THAT(cluster.run_command(0, "run --target other.toml --nemesis none --time-limit 1 --json"),
             Contains("durable_writes"));

  cluster.write_variant_file("\"faultline\"\n", "\"production\"\n");
  CHECK_THAT(cluster.run_command(254, "run --target other.toml"),
             Contains("belongs to 'faultline'"));
}

TEST_CASE("a run locks its cluster, and heals it when it is stopped") {
  const DaemonClusterFixture cluster("dc1:3");
  TestProcess run(
      make_faultline_command(
          "run --target cluster.toml --nemesis kill:one --nemesis-interval 10m --time-limit 4"),
      cluster.directory.get_path());
  REQUIRE(wait_until([&] { return has_recorded(cluster.directory, R"("f":"kill")"); }));
  run.send_signal(SIGSTOP);
  CHECK_THAT(cluster.run_command(2, "run --target cluster.toml --json"), Contains("\"locked\""));
  run.send_signal(SIGTERM);
  run.send_signal(SIGCONT);
  CHECK(run.wait_for_exit().code == 2);
  CHECK_THAT(cluster.run_command(0, "cluster status"),
             !Contains("Locked") && !Contains("Recorded fault"));
}

TEST_CASE("a contact point that speaks another protocol is diagnosed") {
  const DaemonClusterFixture cluster("dc1:1");
  const std::string http_contact = "contact = '" + cluster.address + ":9180'";
  cluster.replace_keys({"contact", "keeper"}, http_contact);
  CHECK_THAT(cluster.run_command(255, "run --target other.toml"), Contains("require TLS?"));
  cluster.replace_keys({"contact", "keeper"}, http_contact + "\ntls = {}");
  CHECK_THAT(cluster.run_command(254, "run --target other.toml"), Contains("TLS: "));
}

TEST_CASE("errors in a cluster file are reported with their location") {
  const TestDirectory directory;
  const auto get_error_output = [&](const std::string& lines) {
    directory.create_file("a.toml", "format = 1\ncontact = '127.0.0.1:1'\n" + lines);
    return expect_exit_code(254, make_faultline_command("run --target a.toml"), directory);
  };
  CHECK_THAT(get_error_output("password = 'hunter2'"),
             Contains("a.toml:3") && !Contains("hunter2"));
  CHECK_THAT(get_error_output("username = 'a'\npassword_env = 'NO_SUCH_VARIABLE'"),
             Contains("NO_SUCH_VARIABLE is not set"));
  CHECK_THAT(get_error_output("allow = ['kill']"), Contains("needs the key cluster_name"));
  CHECK_THAT(get_error_output("cluster_name = 'a'\nallow = ['kill']"),
             Contains("needs the key start"));
  CHECK_THAT(get_error_output("cluster_name = 'a'\nallow = ['partiton']"),
             Contains("did you mean 'partition'"));
  CHECK_THAT(get_error_output("tls = { ca = 'absent.pem' }"),
             Contains("absent.pem") && Contains("No such file"));
}

}  // namespace
}  // namespace faultline::testing
