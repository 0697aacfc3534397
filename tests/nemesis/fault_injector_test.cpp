#include "nemesis/fault_injector.h"

#include <catch2/catch.hpp>

#include "tests/nemesis/nemesis_fixture.h"

namespace faultline::testing {
namespace {

std::vector<std::string> take_event_names(HistoryBuilder& history) {
  std::vector<std::string> names;
  for (const NemesisOperation& event : history.take_history().actions) names.push_back(event.name);
  return names;
}

TEST_CASE("named link rules replace each other, and unnamed ones accumulate") {
  NemesisFixture fixture("dc1:3");
  const auto isolate_first = make_partition_rules({{0}, {1, 2}});
  const auto isolate_last = make_partition_rules({{2}, {0, 1}});
  const std::string name = GENERATE("", "split");
  fixture.apply_operation(LinkOperation{isolate_first, name});
  fixture.apply_operation(LinkOperation{isolate_last, name});
  CHECK(fixture.count_live_nodes() ==
        (name.empty() ? LiveNodeCounts{1, 1, 1} : LiveNodeCounts{1, 2, 2}));
}

TEST_CASE("healing one name keeps the other link rules") {
  NemesisFixture fixture("dc1:3");
  fixture.apply_operation(LinkOperation{make_partition_rules({{0}, {1, 2}}), "first"});
  fixture.apply_operation(LinkOperation{make_partition_rules({{2}, {0, 1}}), "last"});
  fixture.apply_operation(HealOperation{"first"});
  CHECK(fixture.count_live_nodes() == LiveNodeCounts{1, 2, 2});
  fixture.apply_operation(HealOperation());
  CHECK(fixture.count_live_nodes() == LiveNodeCounts{3, 3, 3});
}

TEST_CASE("statement rules survive a heal, and are not recorded") {
  NemesisFixture fixture("dc1:2");
  wait_for_callback(fixture.target->get_loop(), [&](const StatusCallback& done) {
    fixture.injector.set_statement_rules({LinkRule()}, done);
  });
  fixture.apply_operation(HealOperation());
  CHECK(fixture.count_live_nodes() == LiveNodeCounts{1, 1});
  CHECK(take_event_names(fixture.history) == std::vector<std::string>{"heal"});
}

TEST_CASE("applied operations are listed with their fault, times and outcome") {
  NemesisFixture fixture("dc1:3");
  sleep_for(fixture.target->get_loop(), 5s);
  const Time start_time = fixture.target->get_loop().get_time();
  CHECK(fixture.apply_operation(ProcessOperation{ProcessAction::kill, {1}}, "outage").is_ok());
  CHECK_FALSE(fixture.apply_operation(MaintenanceOperation{AdminOperation::flush, {1}}).is_ok());

  const std::vector<AppliedOperation>& applied = fixture.injector.get_applied_operations();
  REQUIRE(applied.size() == 2);
  CHECK(std::get<ProcessOperation>(applied[0].operation).nodes == NodeIds{1});
  CHECK(applied[0].fault == "outage");
  CHECK(applied[0].start_time == start_time);
  CHECK(applied[0].end_time == applied[1].start_time);
  CHECK(applied[0].succeeded);
  CHECK(applied[1].end_time == fixture.target->get_loop().get_time());
  CHECK_FALSE(applied[1].succeeded);
}

TEST_CASE("the history omits only what a nemesis fault's own events describe") {
  NemesisFixture fixture("dc1:3");
  const std::string fault = GENERATE("", "disk");
  const std::vector<FaultOperation> operations{LinkOperation{make_partition_rules({{0}, {1}})},
                                               HealOperation(),
                                               DiskOperation{{0}, DiskFault::slow},
                                               MaintenanceOperation{AdminOperation::drain, {2}},
                                               ClockOperation{{0}, 1s},
                                               ClientClockOperation{{0}, 1s}};
  for (const FaultOperation& operation : operations)
    REQUIRE(fixture.apply_operation(operation, fault).is_ok());
  std::vector<std::string> expected{"set-clock", "set-client-clock"};
  // A node's drain must not be recorded as `drain`, which tells checkers that no hint is pending.
  if (fault.empty()) expected.insert(expected.begin(), {"set-links", "heal", "set-disk", "admin"});
  CHECK(take_event_names(fixture.history) == expected);
  CHECK(fixture.injector.get_applied_operations().size() == operations.size());
}

TEST_CASE("an empty node list selects the nodes that the operation can apply to") {
  NemesisFixture fixture("dc1:3");
  fixture.apply_operation(ProcessOperation{ProcessAction::kill, {1}});
  CHECK(fixture.apply_operation(MaintenanceOperation{AdminOperation::flush}).is_ok());
  CHECK(fixture.apply_operation(ProcessOperation{ProcessAction::pause}).is_ok());
  CHECK(fixture.injector.get_unresponsive_nodes() == NodeIds{0, 2});
}

TEST_CASE("a failed pause does not mark the node as paused") {
  NemesisFixture fixture("dc1:2");
  fixture.apply_operation(ProcessOperation{ProcessAction::kill, {1}});
  CHECK_FALSE(fixture.apply_operation(ProcessOperation{ProcessAction::pause, {1}}).is_ok());
  fixture.apply_operation(ProcessOperation{ProcessAction::start, {1}});
  CHECK(fixture.injector.is_responsive(1));
}

TEST_CASE("membership operations update the members, and record the resulting ring") {
  NemesisFixture fixture("dc1:3");
  const NodeInfo node_info{"dc1", "rack1", {7}};
  CHECK(fixture.apply_operation(JoinOperation{4, node_info}).get_message() ==
        "the next node to join is n4, not n5");
  REQUIRE(fixture.apply_operation(JoinOperation{3, node_info}).is_ok());
  fixture.apply_operation(ProcessOperation{ProcessAction::kill, {0}});
  CHECK(fixture.count_live_nodes() == LiveNodeCounts{0, 3, 3, 3});
  REQUIRE(fixture.apply_operation(LeaveOperation{0, true}).is_ok());
  CHECK(fixture.injector.get_members() == NodeIds{1, 2, 3});
  CHECK(fixture.history.take_history().actions.back().layout == fixture.target->get_layout());
}

TEST_CASE("heal_all reverts every active fault, and a second call applies nothing") {
  NemesisFixture fixture("dc1:5");
  const std::vector<FaultOperation> operations{
      MaintenanceOperation{AdminOperation::drain, {0}},
      ProcessOperation{ProcessAction::pause, {1}},
      ProcessOperation{ProcessAction::power_loss, {2}},
      DiskOperation{{2, 3}, DiskFault::failing},
      ClockOperation{{4}, 1h},
      ClientClockOperation{{4}, 1s},
      LinkOperation{make_partition_rules({{3}, {4}}), "split"}};
  for (const FaultOperation& operation : operations)
    REQUIRE(fixture.apply_operation(operation).is_ok());
  sleep_for(fixture.target->get_loop(), 30s);
  const auto heal_all = [&](const StatusCallback& done) { fixture.injector.heal_all(done); };

  CHECK(wait_for_callback(fixture.target->get_loop(), heal_all).get_message().empty());
  CHECK(fixture.count_live_nodes() == LiveNodeCounts{5, 5, 5, 5, 5});
  CHECK(fixture.injector.get_client_clock_offset(4) == 0s);
  const std::vector<AppliedOperation>& applied = fixture.injector.get_applied_operations();
  CHECK(std::ranges::any_of(applied, [](const AppliedOperation& entry) {
    const auto* clock = std::get_if<ClockOperation>(&entry.operation);
    return clock != nullptr && *clock == ClockOperation{{4}, 0s} && entry.succeeded;
  }));

  const std::size_t applied_count = applied.size();
  CHECK(wait_for_callback(fixture.target->get_loop(), heal_all).is_ok());
  CHECK(applied.size() == applied_count);
}

TEST_CASE("an operation fails if the target lacks its control") {
  NemesisFixture fixture("dc1:1");
  UnsupportedControls unsupported(*fixture.target);
  TargetControls controls = fixture.target->get_controls();
  controls.disk = nullptr;
  controls = unsupported.fill_missing(controls);
  CHECK(controls.clock == fixture.target->get_controls().clock);
  const Status status = wait_for_callback(
      fixture.target->get_loop(),
      [&](const StatusCallback& done) { controls.disk->set_disk_fault(0, DiskFault::full, done); });
  CHECK(status.get_message() == "the target does not support disk faults");
}

TEST_CASE("no callback runs after the injector is destroyed") {
  NemesisFixture fixture("dc1:2");
  int callback_count = 0;
  {
    FaultInjector injector(*fixture.target);
    injector.apply_operation(ProcessOperation{ProcessAction::kill, {0}},
                             [&](const Status&) { ++callback_count; });
    injector.apply_operation(MaintenanceOperation{AdminOperation::flush, {1}},
                             [&](const Status&) { ++callback_count; });
    injector.heal_all([&](const Status&) { ++callback_count; });
  }
  sleep_for(fixture.target->get_loop(), 120s);
  CHECK(callback_count == 0);
}

}  // namespace
}  // namespace faultline::testing
