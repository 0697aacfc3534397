#include <algorithm>
#include <map>
#include <set>

#include <catch2/catch.hpp>
#include <fmt/core.h>

#include "topology/layout.h"
#include "topology/ring/change.h"
#include "topology/ring/ownership.h"

namespace faultline {
namespace {

// Returns the largest relative deviation of a node of `dc` from the mean of its group, at any
// replication factor up to `max_factor`. Racks of unequal size cannot own in proportion to their
// sizes, so above factor 1 each of them is a group of its own.
double compute_max_imbalance(const Ring& ring, const std::string& dc, int max_factor) {
  const NodeIds nodes = list_nodes_in_dc(get_node_locations(ring), dc);
  std::map<std::string, int> rack_sizes;
  for (const NodeId node : nodes) ++rack_sizes[ring.nodes[node].rack];
  const bool has_even_racks = std::ranges::all_of(
      rack_sizes, [&](const auto& rack) { return rack.second == rack_sizes.begin()->second; });

  double max_imbalance = 0;
  for (int factor = 1; factor <= max_factor; ++factor) {
    const Ownership ownership(ring, {.per_dc = {{dc, factor}}});
    std::map<std::string, std::vector<double>> groups;
    for (const NodeId node : nodes) {
      const std::string group = has_even_racks || factor == 1 ? "" : ring.nodes[node].rack;
      groups[group].push_back(ownership.get_owned_fraction(node));
    }
    for (const auto& [group, fractions] : groups) {
      double mean = 0;
      for (const double fraction : fractions) mean += fraction / std::ssize(fractions);
      for (const double fraction : fractions) {
        max_imbalance = std::max(max_imbalance, std::abs(fraction / mean - 1));
      }
    }
  }
  return max_imbalance;
}

double compute_max_token_gap(const Ring& ring, const RingNode& node) {
  double previous = get_token_position(ring.partitioner, node.tokens.back()) - 1;
  double max_gap = 0;
  for (const RingToken& token : node.tokens) {
    const double position = get_token_position(ring.partitioner, token);
    max_gap = std::max(max_gap, position - std::exchange(previous, position));
  }
  return max_gap;
}

TEST_CASE("allocated tokens are balanced at every RF after each addition, in any order") {
  const int seed = GENERATE(range(1, 41));
  Random random(seed);
  const int max_factor = static_cast<int>(random.next_between(1, 5));
  const auto rack_count = random.next_between(1, 5);
  std::string racks;
  for (auto round = random.next_between(1, 12 / rack_count); round > 0; --round) {
    racks += std::string("abcde").substr(0, rack_count);
  }
  random.shuffle(racks);
  CAPTURE(seed, max_factor, racks);

  Ring ring = make_ring(parse_topology("old:3", 16));
  const Replication replication{.per_dc = {{"old", 3}, {"new", max_factor}}};
  for (const char rack : racks) {
    Random command_random(1);  // as in a separate command for each node
    add_nodes(ring, {fmt::format("dc=new,rack={}", rack)}, replication, command_random);
    REQUIRE(compute_max_imbalance(ring, "new", max_factor) < 0.15);
    REQUIRE(compute_max_token_gap(ring, ring.nodes.back()) < 0.6);
  }
  CHECK(compute_max_imbalance(ring, "new", max_factor) < 0.1);
}

TEST_CASE("a new datacenter of as many racks as replicas is balanced with any number of tokens") {
  const int token_count = GENERATE(1, 2, 4, 16, 256);
  CAPTURE(token_count);
  Ring ring = make_ring(parse_topology("eu:1+1+1,us:1+1+1", token_count));
  Random random(1);
  add_nodes(ring, {"dc=ap,rack=a", "dc=ap,rack=b", "dc=ap,rack=c"},
            {.per_dc = {{"eu", 3}, {"us", 3}, {"ap", 3}}}, random);
  CHECK(compute_max_imbalance(ring, "ap", 3) < 0.02);
}

TEST_CASE("new nodes balance a ring of random tokens on which each node owns everything") {
  Ring ring = make_ring(parse_topology("dc1:1+1+1", 16));
  Random random(1);
  add_nodes(ring, {"", "", ""}, {.per_dc = {{"dc1", 3}}}, random);
  CHECK(compute_max_imbalance(ring, "dc1", 3) < 0.05);
}

TEST_CASE("a node owns in proportion to its number of tokens") {
  Ring ring = make_ring(parse_topology("dc1:6", 16));
  const Replication replication{.strategy = ReplicationStrategy::simple, .factor = 2};
  Random random(1);
  add_nodes(ring, {"num-tokens=32"}, replication, random);
  CHECK(Ownership(ring, replication).get_owned_fraction(6) == Approx(2 * 32.0 / 128).epsilon(0.05));
}

TEST_CASE("tokens are allocated for the ring that joining and leaving nodes will leave") {
  Ring ring = make_ring(parse_topology("dc1:4", 16));
  ring.nodes[0].state = RingNodeState::leaving;
  ring.nodes[1].state = RingNodeState::joining;
  ring.nodes[2].state = RingNodeState::joining;
  const Replication replication{.per_dc = {{"dc1", 2}}};
  Random random(1);
  add_nodes(ring, {""}, replication, random);
  CHECK(Ownership(make_future_ring(ring), replication).get_owned_fraction(4) ==
        Approx(0.5).epsilon(0.05));
}

TEST_CASE("separate commands with one seed never give a token twice") {
  const std::string rule = GENERATE("balanced", "random");
  Ring ring = make_ring(parse_topology("a:1", 4));
  std::set<RingToken> tokens;
  for (const char* dc : {"b", "c", "b", "c"}) {
    Random random(1);
    add_nodes(ring, {fmt::format("dc={},tokens={}", dc, rule)},
              {.per_dc = {{"a", 1}, {"b", 1}, {"c", 1}}}, random);
    tokens.insert(ring.nodes.back().tokens.begin(), ring.nodes.back().tokens.end());
  }
  CHECK(tokens.size() == 16);
}

}  // namespace
}  // namespace faultline
