#include <numeric>

#include <catch2/catch.hpp>

#include "history/traced_verbs.h"
#include "reports/run/fault_spans.h"
#include "reports/run/time_series.h"
#include "reports/run/trace_explanation.h"

namespace faultline {
namespace {

// A write at 10 ms that n1 coordinates, and a read at 100 ms that n2 serves alone.
struct TraceFixture {
  TraceFixture() {
    history.operations.push_back({.invocation_time = 10ms,
                                  .completion_time = 11ms,
                                  .value = 7,
                                  .index = 0,
                                  .node = 0,
                                  .function = OperationFunction::write,
                                  .outcome = Outcome::ok});
    history.operations.push_back({.invocation_time = 100ms,
                                  .completion_time = 101ms,
                                  .index = 2,
                                  .node = 1,
                                  .outcome = Outcome::ok});
  }

  void add_mutation(std::optional<Time> arrival_time) {
    trace.messages.push_back({.send_time = 10ms,
                              .arrival_time = arrival_time,
                              .from = 0,
                              .to = 1,
                              .verb = std::string(traced_verb::write),
                              .op = 0});
  }

  void add_hint(Time arrival_time) {
    trace.messages.push_back({.send_time = arrival_time,
                              .arrival_time = arrival_time,
                              .from = 0,
                              .to = 1,
                              .verb = std::string(traced_verb::hint),
                              .carried_writes = {0}});
    trace.messages.push_back({.send_time = arrival_time,
                              .from = 1,
                              .to = 0,
                              .verb = std::string(traced_verb::hint_ack),
                              .is_reply = true});
  }

  std::string explain_write() const { return explain_trace(trace, history).at(0); }

  History history;
  MessageTrace trace{.ops = {0, 2}, .replicas = {0, 1}, .responders = {{2, {1}}}};
};

TEST_CASE_METHOD(TraceFixture, "a trace explains why a replica missed a write") {
  SECTION("never sent") {
    CHECK_THAT(explain_write(), Catch::StartsWith("n2 missed") && Catch::Contains("never sent"));
  }
  SECTION("in flight") {
    add_mutation(150ms);
    CHECK_THAT(explain_write(), Catch::Contains("still in flight when op 2 began"));
  }
  SECTION("dropped, with a hint after the read") {
    add_mutation(std::nullopt);
    add_hint(130ms);
    CHECK_THAT(explain_write(),
               Catch::Contains("from n1 was dropped. Hint replay delivered it 30 ms after op 2"));
  }
  SECTION("dropped, with a hint before the read") {
    add_mutation(std::nullopt);
    add_hint(50ms);
    CHECK_THAT(explain_write(), Catch::StartsWith("n2 received") && Catch::Contains("before op 2"));
  }
}

TEST_CASE("a time series counts every operation except the final reads") {
  History history;
  history.setup.layout.resize(2);
  for (int index = 0; index < 600; ++index) {
    const bool is_ok = index % 2 == 0;
    history.operations.push_back({.invocation_time = index * 10ms,
                                  .completion_time = index * 10ms + 2ms,
                                  .node = static_cast<NodeId>(index % 2),
                                  .outcome = is_ok ? Outcome::ok : Outcome::fail});
  }
  history.operations.push_back({.invocation_time = 60s, .outcome = Outcome::ok, .is_final = true});
  const TimeSeries series = compute_time_series(history);
  CHECK(series.step == 500ms);
  CHECK(std::reduce(series.ok.begin(), series.ok.end()) == 300);
  CHECK(std::reduce(series.fail.begin(), series.fail.end()) == 300);
  CHECK(series.median.at(0) == 2000);
  CHECK(series.availability.at(0).at(0) == 100);
  CHECK(series.availability.at(1).at(0) == 0);
}

TEST_CASE("many fault spans are merged for the charts, and a witness gets the nearest") {
  std::vector<FaultSpan> spans(10'000);
  for (int index = 0; index < 10'000; ++index)
    spans[index] = {"kill", "n1", index * 2s, index * 2s + 1s};

  const std::vector<FaultSpan> merged = merge_fault_spans(spans);
  CHECK(merged.size() <= 2000);
  CHECK(merged.front().from == spans.front().from);
  CHECK(merged.back().to == spans.back().to);

  const Operation write{.invocation_time = 100s, .completion_time = 101s};
  const Operation read{.invocation_time = 900s, .completion_time = 901s};
  const std::vector<FaultSpan> nearest = find_overlapping_spans(spans, {&write, &read});
  REQUIRE(nearest.size() == 8);
  CHECK(nearest.front().from == 100s);
  CHECK(nearest.back().from == 900s);
}

}  // namespace
}  // namespace faultline
