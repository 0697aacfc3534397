#include "daemon/step.h"

#include <catch2/catch.hpp>

#include "runner/cluster_session.h"
#include "topology/layout.h"

namespace faultline::scenario {
namespace {

TEST_CASE(
    "a single start step applies its settings to a drained node, and fails on a running one") {
  ClusterSession session({.layout = parse_topology("dc1:1")});
  session.start_cluster();
  StepExecutor executor(session.get_fault_injector(), "");
  const auto run_step = [&](const std::string& toml) {
    return execute_single_step(executor, parse_step(toml, session.get_config().layout), "");
  };
  const std::string nodes = GENERATE("'n1'", "'all'");
  const std::string start =
      "{ start = " + nodes + ", rack = 'b', set = { 'cassandra.ignore_rack' = true } }";
  const auto [succeeded, message] = run_step(start);
  CHECK_FALSE(succeeded);
  CHECK_THAT(message, Catch::Contains("kill or drain"));
  REQUIRE(run_step("{ drain = 'n1' }").first);
  REQUIRE(run_step(start).first);
  CHECK(run_step("{ cql = 'SELECT rack FROM system.local', rows = [{ rack = 'b' }] }").first);
}

TEST_CASE("the arguments of cluster do convert to fault operations") {
  const Layout layout = parse_topology("dc1:3");
  const Step limit =
      parse_step(convert_arguments_to_step({"bandwidth", "2000", "to=n2,n3", "name=slow"}), layout);
  const auto& links = std::get<LinkOperation>(limit.operation);
  CHECK(links.name == "slow");
  CHECK(describe_link_rule(links.rules.at(0)) ==
        "all messages from all to n2, n3 are limited to 2000 bytes per second");
  // The rules were installed by an earlier command, so the name is not checked.
  const Step heal = parse_step(convert_arguments_to_step({"heal", "slow"}), layout);
  CHECK(std::get<HealOperation>(heal.operation).name == "slow");
}

}  // namespace
}  // namespace faultline::scenario
