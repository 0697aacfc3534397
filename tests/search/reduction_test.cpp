#include "search/shrink/reduction.h"

#include <algorithm>

#include <catch2/catch.hpp>

namespace faultline {
namespace {

// Returns `count` concurrent writes of the values 0, 1, ..., which start 7 ms apart.
Sequence make_timed_writes(int count) {
  Sequence sequence;
  for (int value = 0; value < count; ++value) {
    const PendingOperation call{{.value = value, .function = OperationFunction::write}};
    sequence.push_back(
        {.call = call, .reachable_nodes = NodeIds{0}, .is_concurrent = true, .delay = 7ms});
  }
  return sequence;
}

const SequenceStep* find_write(const Sequence& sequence, std::int64_t value) {
  const auto found = std::ranges::find(
      sequence, value, [](const SequenceStep& step) { return step.call->op.value; });
  return found == sequence.end() ? nullptr : &*found;
}

SequenceStep make_cas_step(std::int64_t expected, std::int64_t value) {
  return {PendingOperation{{.function = OperationFunction::cas}, {expected, value}}};
}

TEST_CASE("reduction removes every step, delay and overlap that the failure does not need") {
  const Sequence reduced = reduce_sequence(make_timed_writes(100), [](const Sequence& sequence) {
    return find_write(sequence, 13) != nullptr && find_write(sequence, 71) != nullptr;
  });
  REQUIRE(reduced.size() == 2);
  for (const SequenceStep& step : reduced) {
    CHECK_FALSE(step.is_concurrent);
    CHECK_FALSE(step.reachable_nodes);
    CHECK(step.delay == 0s);
  }
}

TEST_CASE("reduction keeps a required overlap and reach, and rounds a required delay") {
  const Sequence reduced = reduce_sequence(make_timed_writes(100), [](const Sequence& sequence) {
    const SequenceStep* first = find_write(sequence, 10);
    const SequenceStep* second = find_write(sequence, 60);
    if (first == nullptr || second == nullptr || !first->reachable_nodes) return false;
    Duration offset = 0s;
    for (const SequenceStep* step = second; step != first; --step) {
      if (!step->is_concurrent) return false;
      offset += step->delay;
    }
    return offset > 50ms;
  });
  REQUIRE(reduced.size() == 2);
  CHECK(reduced[0].reachable_nodes);
  CHECK(reduced[1].is_concurrent);
  CHECK(reduced[1].delay == 100ms);
}

TEST_CASE("an admin command that starts on several nodes at once becomes one step") {
  const auto make_step = [](AdminOperation command, NodeId node, Duration delay) {
    return SequenceStep{.fault = MaintenanceOperation{command, {node}}, .delay = delay};
  };
  const Sequence merged = merge_maintenance_steps(
      {make_step(AdminOperation::flush, 0, 0s), make_step(AdminOperation::flush, 2, 1ms),
       make_step(AdminOperation::compact, 0, 1ms), make_step(AdminOperation::compact, 2, 5s)});
  REQUIRE(merged.size() == 3);
  CHECK(std::get<MaintenanceOperation>(merged[0].fault).nodes == NodeIds{0, 2});
  CHECK(merged[1].delay == 2ms);
}

TEST_CASE("a cas whose expected value lost its writer expects the latest remaining value") {
  const Sequence sequence = normalize_sequence(
      {make_cas_step(1, 2), make_cas_step(7, 8), make_cas_step(7, 9), make_cas_step(8, 10)});
  CHECK(sequence[0].call->arguments[0] == no_value);
  CHECK(sequence[1].call->arguments[0] == 2);
  CHECK(sequence[2].call->arguments[0] == 2);
  CHECK(sequence[3].call->arguments[0] == 8);
}

TEST_CASE("renumbered timestamps keep their order and ties, and a backdated one its value") {
  Sequence sequence = make_timed_writes(4);
  sequence[0].call->op.timestamp = 2 * backdated_timestamp_limit + 900;
  sequence[1].call->op.timestamp = 2 * backdated_timestamp_limit;
  sequence[2].call->op.timestamp = 2 * backdated_timestamp_limit;
  sequence[3].call->op.timestamp = 5;
  sequence = normalize_sequence(sequence);
  CHECK(sequence[0].call->op.timestamp == sequence[1].call->op.timestamp + 1);
  CHECK(sequence[1].call->op.timestamp == sequence[2].call->op.timestamp);
  CHECK(sequence[3].call->op.timestamp == 5);
}

}  // namespace
}  // namespace faultline
