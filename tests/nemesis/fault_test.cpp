#include "nemesis/fault.h"

#include <catch2/catch.hpp>

#include "nemesis/nemesis.h"
#include "runtime/wait.h"
#include "tests/nemesis/nemesis_fixture.h"

namespace faultline::testing {
namespace {

using Catch::Contains;

LiveNodeCounts count_live_nodes_under(std::string_view topology, std::string_view fault) {
  NemesisFixture fixture(topology);
  Random random(1);
  const FaultVariant& variant = *parse_faults(fault, fixture.scope).at(0).variants.at(0);
  const FaultInjection injection = variant.generate_injection({fixture.injector, random, true});
  REQUIRE(wait_for_callback(fixture.target->get_loop(), injection.inject).is_ok());
  return fixture.count_live_nodes();
}

}  // namespace

TEST_CASE("each fault affects the nodes that its name specifies") {
  CHECK(count_live_nodes_under("dc1:5", "partition:one") == LiveNodeCounts{1, 4, 4, 4, 4});
  CHECK(count_live_nodes_under("dc1:5", "partition:halves") == LiveNodeCounts{2, 2, 3, 3, 3});
  CHECK(count_live_nodes_under("eu:2,us:3", "partition:dc") == LiveNodeCounts{2, 2, 3, 3, 3});
  CHECK(count_live_nodes_under("dc1:5", "kill:minority") == LiveNodeCounts{0, 0, 3, 3, 3});
  CHECK(count_live_nodes_under("dc1:3", "pause:one") == LiveNodeCounts{0, 2, 2});
  CHECK(count_live_nodes_under("dc1:2+2", "outage:rack") == LiveNodeCounts{0, 0, 2, 2});
  CHECK(count_live_nodes_under("dc1:2", "membership:join") == LiveNodeCounts{3, 3, 3});
  CHECK(count_live_nodes_under("dc1:3", "membership:decommission") == LiveNodeCounts{2, 2});
}

TEST_CASE("every fault is injected in a run, and undone at its end") {
  NemesisFixture cluster("eu:2+1,us:3");
  const std::vector<FaultSelection> all = parse_faults("all", cluster.scope);
  REQUIRE(all.size() == get_faults().size());
  Nemesis nemesis(cluster.injector, all, {}, Random(7));
  nemesis.start_schedule();
  sleep_for(cluster.target->get_loop(), 60s);
  nemesis.stop_schedule();
  cluster.target->get_loop().run_until([&] { return nemesis.is_quiescent(); });

  std::set<std::string> injected;
  for (const NemesisOperation& event : cluster.history.take_history().actions) {
    if (event.name == action::inject && event.succeeded) injected.insert(event.fault);
  }
  CHECK(injected.size() == get_faults().size());

  // The cluster is healthy without further help, and `heal_all` finds no fault to revert.
  const std::size_t member_count = cluster.injector.get_members().size();
  CHECK(cluster.count_live_nodes() == LiveNodeCounts(member_count, member_count));
  const std::size_t applied_count = cluster.injector.get_applied_operations().size();
  CHECK(wait_for_callback(cluster.target->get_loop(), [&](const StatusCallback& done) {
          cluster.injector.heal_all(done);
        }).is_ok());
  CHECK(cluster.injector.get_applied_operations().size() == applied_count);
}

TEST_CASE("faults that compete for one node each take effect") {
  NemesisFixture cluster("dc1:1");
  Nemesis nemesis(cluster.injector, parse_faults("kill,pause,power-loss", cluster.scope), {},
                  Random(GENERATE(range(1, 30))));
  nemesis.start_schedule();
  sleep_for(cluster.target->get_loop(), 80s);
  const History history = cluster.history.take_history();
  CHECK(history.has_successful_action(action::kill));
  CHECK(history.has_successful_action(action::pause));
  CHECK(history.has_successful_action(action::power_loss));
}

TEST_CASE("a partition heals through slow links, on a target that can delay messages") {
  NemesisFixture cluster("dc1:3");
  const bool can_delay = GENERATE(true, false);
  if (!can_delay) cluster.scope.profile.capabilities.erase(Capability::message_rules);
  Nemesis nemesis(cluster.injector, parse_faults("partition", cluster.scope), {}, Random(1));
  nemesis.start_schedule();
  sleep_for(cluster.target->get_loop(), 60s);
  const History history = cluster.history.take_history();
  REQUIRE(history.actions.size() >= 3);
  CHECK(history.actions[1].name == (can_delay ? "recover-partly" : "undo"));
  if (!can_delay) return;
  CHECK(history.actions[2].name == action::undo);
  CHECK(history.actions[2].start_time - history.actions[1].end_time == 5s);
}

TEST_CASE("an inapplicable fault is rejected by name, and omitted from all") {
  FaultScope scope = make_fault_scope("dc1:3");
  scope.profile.capabilities.erase(Capability::power_loss);
  CHECK_THROWS_WITH(parse_faults("power-loss", scope), Contains("sim does not support power-loss"));
  CHECK_THROWS_WITH(parse_faults("partition:ring", scope), Contains("at least 4 nodes"));
  CHECK_THROWS_WITH(parse_faults("outage", scope), Contains("2 racks"));
  CHECK_THROWS_WITH(parse_faults("partiton", scope), Contains("did you mean 'partition'"));
  CHECK(parse_faults("ALL", scope).size() == get_faults().size() - 2);
}

}  // namespace faultline::testing
