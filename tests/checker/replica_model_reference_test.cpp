#include <bit>
#include <set>

#include <catch2/catch.hpp>

#include "base/random.h"
#include "checker/evidence/split_cover.h"
#include "tests/checker/test_history_builder.h"

namespace faultline::testing {
namespace {

// A set of the six nodes of eu:3,us:3, each of which is a replica.
using NodeMask = unsigned;
constexpr NodeMask all_six = 0b111111;

bool meets_level(NodeMask nodes, ConsistencyLevel level, NodeId coordinator) {
  const int in_eu = std::popcount(nodes & 0b111U);
  const int in_us = std::popcount(nodes >> 3U);
  const int local = coordinator < 3 ? in_eu : in_us;
  switch (level) {
    case ConsistencyLevel::one:
      return in_eu + in_us >= 1;
    case ConsistencyLevel::local_quorum:
      return local >= 2;
    case ConsistencyLevel::each_quorum:
      return in_eu >= 2 && in_us >= 2;
    case ConsistencyLevel::quorum:
      return in_eu + in_us >= 4;
    default:
      return nodes == all_six;
  }
}

OperationOptions generate_operation_options(Random& random) {
  constexpr std::array levels{ConsistencyLevel::one, ConsistencyLevel::local_quorum,
                              ConsistencyLevel::each_quorum, ConsistencyLevel::quorum,
                              ConsistencyLevel::all};
  return {.level = random.pick_element(levels), .node = static_cast<NodeId>(random.next_below(6))};
}

std::set<NodeMask> list_quorums(const OperationOptions& access) {
  std::set<NodeMask> quorums;
  for (NodeMask nodes = 0; nodes <= all_six; ++nodes) {
    if (meets_level(nodes, access.level, access.node)) quorums.insert(nodes);
  }
  return quorums;
}

// Every set of holders that `action` on `node` can leave.
std::set<NodeMask> apply_action(const std::set<NodeMask>& before, std::string_view action,
                                NodeId node) {
  std::set<NodeMask> after;
  for (const NodeMask holders : before) {
    const NodeMask others = holders & ~(1U << node);
    if (action == action::repair) {
      after.insert(holders == 0 ? 0 : all_six);
    } else if (action == action::replace && (others | 1U << node) == all_six) {
      after.insert(all_six);
    } else {
      after.insert(others);
    }
  }
  return after;
}

}  // namespace

TEST_CASE("the replica model agrees with enumerating every set of holders") {
  constexpr std::array actions{action::wipe, action::wipe, action::replace, action::repair};
  int allowed_count = 0;
  int looser_count = 0;
  constexpr int round_count = 3000;
  for (int seed = 0; seed < round_count; ++seed) {
    Random random(seed);
    TestHistoryBuilder builder("eu:3,us:3");
    const OperationOptions write = generate_operation_options(random);
    builder.add_write(1, write);
    std::set<NodeMask> holder_sets = list_quorums(write);
    bool has_replacement = false;
    for (std::int64_t count = random.next_between(0, 5); count > 0; --count) {
      const std::string_view action = random.pick_element(actions);
      const auto node = static_cast<NodeId>(random.next_below(6));
      builder.add_action(action, {node});
      holder_sets = apply_action(holder_sets, action, node);
      has_replacement |= action == action::replace;
    }
    const OperationOptions read = generate_operation_options(random);
    builder.add_read(no_value, read);
    const bool expected = std::ranges::any_of(holder_sets, [&](NodeMask holders) {
      return meets_level(all_six & ~holders, read.level, read.node);
    });

    const History history = builder.take_history();
    CheckContext context(history, ForbiddenAnomalies());
    const bool actual = context.replicas.find_allowed_cause(history.operations.front(),
                                                            history.operations.back()) != nullptr;
    INFO("seed " << seed);
    // The model does not see that replacing the only empty replica fills it.
    REQUIRE((actual == expected || (actual && has_replacement)));
    looser_count += actual == expected ? 0 : 1;
    allowed_count += actual ? 1 : 0;
  }
  CHECK(looser_count < round_count / 100);
  CHECK(allowed_count > round_count / 5);
  CHECK(allowed_count < round_count * 4 / 5);
}

TEST_CASE("the search for a split row agrees with enumerating every three quorums") {
  const Layout layout = parse_topology("eu:3,us:3");
  const NodeIds replicas{0, 1, 2, 3, 4, 5};
  const auto compute_requirement = [&](const OperationOptions& access) {
    return make_requirement(access.level, layout[access.node].dc, layout, parse_rf("3", layout),
                            replicas);
  };
  int split_count = 0;
  constexpr int round_count = 400;
  for (int seed = 0; seed < round_count; ++seed) {
    Random random(seed);
    const OperationOptions first = generate_operation_options(random);
    const OperationOptions second = generate_operation_options(random);
    const OperationOptions read = generate_operation_options(random);
    const auto lost = static_cast<NodeId>(random.next_below(12));  // half of the time, no replica
    bool expected = false;
    for (const NodeMask one : list_quorums(first)) {
      for (const NodeMask other : list_quorums(second)) {
        expected |= meets_level(all_six & ~(one & other & ~(1U << lost)), read.level, read.node);
      }
    }
    INFO("seed " << seed);
    REQUIRE(can_cover(std::array{compute_requirement(read)},
                      std::array{WriteHolders{compute_requirement(first), {lost}}},
                      std::array{WriteHolders{compute_requirement(second)}}) == expected);
    split_count += expected ? 1 : 0;
  }
  CHECK(split_count > round_count / 5);
  CHECK(split_count < round_count * 9 / 10);
}

}  // namespace faultline::testing
