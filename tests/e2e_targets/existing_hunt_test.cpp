#include <csignal>

#include <nlohmann/json.hpp>

#include "tests/e2e_targets/daemon_cluster_fixture.h"

namespace faultline::testing {
namespace {

void check_cluster_is_clean(const DaemonClusterFixture& cluster) {
  // `cluster status` exits with 0 only if all nodes are up.
  CHECK_THAT(cluster.run_command(0, "cluster status"), !Catch::Contains("Locked"));
  CHECK_THAT(cluster.execute_cql("SELECT keyspace_name FROM system_schema.keyspaces"),
             Catch::Contains("system_schema") && !Catch::Contains("faultline_"));
}

nlohmann::json read_latest_hunt_result(const DaemonClusterFixture& cluster) {
  return nlohmann::json::parse(
      read_file(cluster.directory.get_path() / "store/latest/result.json"));
}

TEST_CASE("a hunt on an existing cluster injects only allowed faults, and cleans up") {
  const DaemonClusterFixture cluster("dc1:3");
  cluster.replace_keys({"allow"}, "allow = ['pause']");
  cluster.run_command(0,
                      "hunt --target other.toml --seeds 3 --run-time 3s --nemesis-interval 0.5s");
  const nlohmann::json result = read_latest_hunt_result(cluster);
  CHECK(result.at("seeds") == 3);
  CHECK(result.at("faults").contains("pause"));
  for (const auto& fault : result.at("faults").items()) {
    // The clients' clocks need no permission.
    CHECK((fault.key() == "pause" || fault.key() == "clock"));
  }
  check_cluster_is_clean(cluster);
  CHECK_THAT(cluster.run_command(254, "hunt --target other.toml --nemesis kill"),
             Catch::Contains("allow"));
}

TEST_CASE("a hunt stops at a locked cluster, and heals its own faults when it is interrupted") {
  const DaemonClusterFixture cluster("dc1:3");
  TestProcess hunt(
      make_faultline_command(
          "hunt --target cluster.toml --nemesis kill:one --nemesis-interval 10m --run-time 8s"),
      cluster.directory.get_path());
  REQUIRE(wait_until([&] { return has_recorded(cluster.directory, R"("f":"kill")"); }));
  hunt.send_signal(SIGSTOP);
  cluster.run_command(2, "hunt --target cluster.toml --seeds 5");
  const nlohmann::json locked = read_latest_hunt_result(cluster);
  CHECK(locked.at("reason") == "locked");
  CHECK(locked.at("seeds") == 1);

  hunt.send_signal(SIGTERM);
  hunt.send_signal(SIGCONT);
  const ProcessResult interrupted = hunt.wait_for_exit();
  CHECK(interrupted.code == 2);
  CHECK_THAT(interrupted.out, Catch::Contains("The hunt was interrupted"));
  check_cluster_is_clean(cluster);
}

}  // namespace
}  // namespace faultline::testing
