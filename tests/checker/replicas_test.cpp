#include <catch2/catch.hpp>

#include "checker/cells/register.h"
#include "checker/replicas/view.h"
#include "history/items.h"
#include "tests/checker/test_history_builder.h"

namespace faultline::testing {
namespace {

void read_replicas(TestHistoryBuilder& builder, const std::vector<std::int64_t>& values,
                   bool is_repaired = true) {
  builder.add_action(action::drain, {});
  builder.add_action(action::compare_replicas, {});
  if (is_repaired) builder.add_action(action::repair, {});
  for (std::size_t node = 0; node < values.size(); ++node) {
    builder.add_read(
        values[node],
        {.level = ConsistencyLevel::node_local, .node = static_cast<NodeId>(node), .final = true});
  }
}

void read_view(TestHistoryBuilder& builder, std::vector<std::int64_t> values) {
  builder.add_action(action::drain, {});
  PendingOperation read = builder.begin_operation(OperationFunction::read, no_value,
                                                  {.level = ConsistencyLevel::all, .final = true},
                                                  {to_item(ListTag::view)});
  read.results = std::move(values);
  builder.end_operation(read);
}

}  // namespace

TEST_CASE("replicas agree after a repair") {
  TestHistoryBuilder builder("dc1:3", {{"gc_grace_seconds", "10"}});
  builder.add_write(1);
  builder.add_write(2, {.outcome = Outcome::info});
  AnomalyNames expected;
  SECTION("on either version") {
    const std::int64_t value = GENERATE(1, 2);
    read_replicas(builder, {value, value, value});
  }
  SECTION("not on both") {
    read_replicas(builder, {2, 2, 1});
    expected = {"divergence"};
  }
  SECTION("without a repair they need not") { read_replicas(builder, {2, 2, 1}, false); }
  SECTION("a young tombstone is repaired") {
    builder.add_delete();
    read_replicas(builder, {no_value, no_value, 1});
    expected = {"divergence"};
  }
  SECTION("an old one is not") {
    builder.add_delete();
    builder.advance_time(12s);
    read_replicas(builder, {no_value, no_value, 1});
    expected = {"divergence:gc-grace-passed"};
  }
  SECTION("but it cannot hide a later write") {
    builder.add_delete();
    builder.add_write(3);
    builder.advance_time(12s);
    read_replicas(builder, {no_value, 3, 3});
    expected = {"divergence"};
  }
  CHECK(builder.find_anomalies(check_registers) == expected);
}

TEST_CASE("a back-dated write stays under its tombstone") {
  TestHistoryBuilder builder("dc1:3", {{"gc_grace_seconds", "10"}});
  const OperationOptions at_level_all{.level = ConsistencyLevel::all};
  builder.add_delete(at_level_all);
  const bool is_in_time = GENERATE(true, false);
  builder.advance_time(is_in_time ? 1s : 12s);
  builder.add_write(1, {.level = ConsistencyLevel::all,
                        .skew = -std::chrono::microseconds(TestHistoryBuilder::epoch)});
  builder.advance_time(12s);
  const bool is_resurrected = GENERATE(true, false);
  builder.add_final_read(is_resurrected ? 1 : no_value);
  const AnomalyNames resurrection{is_in_time ? "resurrection" : "resurrection:gc-grace-passed"};
  CHECK(builder.find_anomalies(check_registers) ==
        (is_resurrected ? resurrection : AnomalyNames{}));
}

TEST_CASE("a view lists each key under its table's value") {
  TestHistoryBuilder builder("dc1:3", {},
                             {{"commitlog_sync", "periodic"}, {"commitlog_sync_period", "5s"}});
  builder.add_write(1);
  builder.add_write(2);
  builder.add_final_read(2);
  AnomalyNames expected{"view-mismatch"};
  SECTION("and no other") {
    read_view(builder, {2});
    expected = {};
  }
  SECTION("not under an old one too") { read_view(builder, {1, 2}); }
  SECTION("not under none") { read_view(builder, {}); }
  SECTION("unless a node lost its batch log") {
    builder.add_action(action::wipe, {0});
    read_view(builder, {1});
    expected = {"view-mismatch:replica-lost"};
  }
  SECTION("a node that stops long after the writes has lost none of them") {
    builder.advance_time(21s);
    builder.add_action(action::power_loss, {0});
    read_view(builder, {1});
  }
  SECTION("a join allows it only while the writes can be under way") {
    const Duration delay = GENERATE(0s, 600s);
    builder.advance_time(delay);
    Layout layout = parse_topology("dc1:3");
    layout.push_back({"dc1", "rack1", {0}});
    builder.add_action(action::join, {3}, 0s, layout);
    read_view(builder, {1});
    if (delay == 0s) expected = {"view-mismatch:range-movement"};
  }
  SECTION("a value that nobody wrote is a phantom") {
    read_view(builder, {2, 3});
    expected = {"phantom"};
  }
  CHECK(builder.find_anomalies(check_views) == expected);
}

}  // namespace faultline::testing
