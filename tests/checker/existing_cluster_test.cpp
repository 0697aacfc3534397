#include <catch2/catch.hpp>

#include "checker/cells/register.h"
#include "tests/checker/test_history_builder.h"

namespace faultline::testing {
namespace {

Result check_cluster_history(History history, bool is_existing = true) {
  history.setup.existing_cluster = is_existing;
  return check_history(history, {check_registers}, ForbiddenAnomalies());
}

// n1's clock is 2 s ahead, so its write hides a later one through n2.
History make_skewed_history(bool is_injected) {
  TestHistoryBuilder builder("dc1:3", {}, {{"commitlog_sync", "batch"}}, true);
  if (is_injected) builder.add_action(action::node_clock, {0}, 2s);
  builder.add_write(1, {.node = 0, .skew = 2s});
  builder.advance_time(100ms);
  builder.add_write(2, {.node = 1});
  builder.add_final_read(1);
  History history = builder.take_history();
  history.setup.clock_uncertainty = is_injected ? 20ms : 2020ms;
  return history;
}

// n3 has a fault, which is healed. After `delay`, a third of 60 writes fail.
History make_failure_history(Duration delay, const OperationOptions& failing) {
  TestHistoryBuilder builder;
  builder.add_action(action::inject, {2});
  builder.add_action(action::undo, {2});
  builder.advance_time(delay);
  for (int value = 1; value <= 60; ++value)
    builder.add_write(value, value % 3 == 0 ? failing : OperationOptions());
  return builder.take_history();
}

OperationOptions make_unavailable_options(ConsistencyLevel level, NodeId node) {
  return {.level = level, .node = node, .outcome = Outcome::fail, .error = "unavailable"};
}

}  // namespace

TEST_CASE("on an existing cluster, only an injected skew allows a lost write") {
  const Result drifted = check_cluster_history(make_skewed_history(false));
  REQUIRE(drifted.anomalies.size() == 1);
  CHECK(drifted.anomalies[0].name == "lost-write");
  CHECK(drifted.anomalies[0].cause == "clock-drift");
  CHECK(drifted.verdict == Verdict::invalid);

  const Result skewed = check_cluster_history(make_skewed_history(true));
  REQUIRE(skewed.anomalies.size() == 1);
  CHECK(skewed.anomalies[0].cause == "clock-skew");
  CHECK(skewed.anomalies[0].allowed);
}

TEST_CASE("on an existing cluster, requests may fail only if a fault affects their nodes") {
  const Result result = check_cluster_history(
      make_failure_history(1s, make_unavailable_options(ConsistencyLevel::quorum, 0)));
  CHECK(result.verdict == Verdict::invalid);
  CHECK(result.reason == Reason::low_success_rate);
  CHECK(check_cluster_history(
            make_failure_history(40s, make_unavailable_options(ConsistencyLevel::quorum, 2)))
            .verdict == Verdict::invalid);
  CHECK(check_cluster_history(
            make_failure_history(40s, make_unavailable_options(ConsistencyLevel::all, 0)))
            .verdict == Verdict::invalid);

  CHECK(check_cluster_history(
            make_failure_history(1s, make_unavailable_options(ConsistencyLevel::quorum, 2)))
            .anomalies.empty());
  CHECK(check_cluster_history(
            make_failure_history(1s, make_unavailable_options(ConsistencyLevel::all, 0)))
            .anomalies.empty());
  CHECK(check_cluster_history(
            make_failure_history(1s, make_unavailable_options(ConsistencyLevel::quorum, 0)), false)
            .anomalies.empty());
}

}  // namespace faultline::testing
