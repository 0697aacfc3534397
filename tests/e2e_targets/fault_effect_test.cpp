#include <fmt/core.h>

#include "cluster/existing/link_probe.h"
#include "tests/e2e_targets/daemon_cluster_fixture.h"
#include "topology/layout.h"

namespace faultline::testing {
namespace {

using Catch::Contains;

const std::string short_run =
    "run --target other.toml --time-limit 1 --nemesis-interval 0.5 --json";

TEST_CASE("a link probe needs one acknowledgement more than the partition lets through") {
  using existing::LinkProbes;
  const Layout layout = parse_topology("dc1:3");
  const auto plan_probes = [&](const std::vector<LinkRule>& rules,
                               const existing::NodeSet& stopped) {
    return existing::plan_link_probes(rules, stopped, layout, {{"key", {0, 1, 2}}});
  };
  const std::vector<LinkRule> isolation{{{0}, {1, 2}}, {{1, 2}, {0}}};
  CHECK(plan_probes(isolation, {}) == LinkProbes{{1, "key", ConsistencyLevel::three, {0}},
                                                 {2, "key", ConsistencyLevel::three, {0}},
                                                 {0, "key", ConsistencyLevel::two, {1, 2}}});
  CHECK(plan_probes(isolation, {2}) ==
        LinkProbes{{1, "key", ConsistencyLevel::two, {0}}, {0, "key", ConsistencyLevel::two, {1}}});
  CHECK(plan_probes(isolation, {0}).empty());
  CHECK(plan_probes({{{0}, {1}}}, {}) == LinkProbes{{1, "key", ConsistencyLevel::three, {0}}});
}

TEST_CASE("a fault counts only if its command has an effect") {
  const std::string fault = GENERATE("partition", "kill", "pause");
  const DaemonClusterFixture cluster("dc1:3");
  const std::string command = fmt::format("{} --nemesis {}:one", short_run, fault);
  cluster.replace_keys({fault}, fault + " = ['true']");
  CHECK_THAT(cluster.run_command(2, command),
             Contains("fault-not-held") && Contains("no observed effect"));
  cluster.replace_keys({}, "");
  cluster.run_command(0, command);
  CHECK_THAT(cluster.read_history(), !Contains("no observed effect"));
}

TEST_CASE("a kill does not hide the effect of a pause of the same node") {
  const DaemonClusterFixture cluster("dc1:3");
  // The quorum guard then makes concurrent faults hit the same node.
  cluster.replace_keys({"allow"}, "allow = ['kill', 'pause']");
  run_faultline(
      split_text("run --target other.toml --nemesis-interval 0.5 --time-limit 10 --seed 1 "
                 "--nemesis pause:one,kill:one",
                 ' '),
      cluster.directory.get_path());
  CHECK_THAT(cluster.read_history(), Contains(R"("f":"pause")") && Contains(R"("f":"kill")"));
  CHECK_THAT(cluster.read_history(), !Contains("no observed effect"));
}

TEST_CASE("a node that is pid 1 of its namespace is not counted as killed or paused") {
  const TestDirectory directory;
  const DaemonClusterFixture reservation("dc1:1");
  // An unused address in the block that the cluster has reserved.
  const std::string address = reservation.address.substr(0, reservation.address.rfind('.')) + ".99";
  const TestProcess node(Arguments{"unshare", "-Urpf", "--mount-proc", "--kill-child"} +
                             make_faultline_command("node --data data --address " + address),
                         directory.get_path());
  const auto write_cluster_file = [&](const std::string& lines) {
    const std::string namespaces = fmt::format("/proc/{}/ns/", node.get_pid());
    directory.create_file(
        "other.toml",
        fmt::format("format = 1\ncontact = '{0}'\ncluster_name = 'faultline'\n"
                    "allow = ['kill', 'pause', 'quorum-loss']\npid = 'echo 1'\n"
                    "start = 'true'\nexec = ['nsenter', '--preserve-credentials', "
                    "'--user={1}user', '--mount={1}mnt', '--pid={1}pid_for_children']\n"
                    "{2}",
                    address, namespaces, lines));
  };
  write_cluster_file("");
  REQUIRE(wait_until([&] {
    return run_faultline({"cluster", "status", "other.toml"}, directory.get_path()).code == 0;
  }));
  CHECK_THAT(expect_exit_code(255, make_faultline_command(short_run), directory),
             Contains("pid 1 of its namespace"));

  write_cluster_file("kill = 'kill -KILL 1'\npause = 'kill -STOP 1'\nresume = 'kill -CONT 1'");
  for (const char* fault : {" --nemesis kill:one", " --nemesis pause:one"}) {
    CHECK_THAT(expect_exit_code(2, make_faultline_command(short_run + fault), directory),
               Contains("fault-not-held") && Contains("still responds to queries"));
  }
}

TEST_CASE("a restart by a supervisor is recorded when it happens") {
  const DaemonClusterFixture cluster("dc1:3");
  const std::string action_command = get_faultline_binary().string() + " cluster act cluster.toml ";
  cluster.replace_keys({"kill"}, fmt::format("kill = ['sh', '-c', '{0}kill {{address}}; {0}start "
                                             "{{address}}']",
                                             action_command));
  cluster.run_command(
      0, "run --target other.toml --nemesis kill:one --nemesis-interval 1m --time-limit 5");
  CHECK_THAT(cluster.read_history(), Contains("restarted by its supervisor"));
}

TEST_CASE("a start command that has no effect is reported") {
  const DaemonClusterFixture cluster("dc1:3");
  cluster.replace_keys({"start"}, "start = ['true', 'systemctl', 'start']\nstart_timeout = '1s'");
  CHECK_THAT(cluster.run_command(2, short_run + " --nemesis kill:one"),
             Contains(R"("reason": "not-recovered")") &&
                 Contains("true systemctl start` succeeded") && Contains("systemctl restart"));
}

}  // namespace
}  // namespace faultline::testing
