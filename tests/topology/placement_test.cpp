#include "topology/placement.h"

#include <algorithm>
#include <set>

#include <catch2/catch.hpp>

#include "base/bytes.h"
#include "base/random.h"
#include "topology/layout.h"

using namespace faultline;

namespace {

Layout generate_layout(Random& random) {
  Layout layout(random.next_between(1, 9));
  const auto dcs = random.next_between(1, 3);
  const auto racks = random.next_between(1, 4);
  for (NodeInfo& node : layout) {
    node.dc = "dc" + std::to_string(random.next_below(dcs));
    node.rack = "rack" + std::to_string(random.next_below(racks));
    node.tokens.resize(random.next_between(&node == layout.data() ? 1 : 0, 4));
    for (Token& token : node.tokens) token = static_cast<Token>(random.next_uint64());
  }
  return layout;
}

// The owner of each token, clockwise from `token`.
NodeIds list_owners_from(const Layout& layout, Token token) {
  std::map<std::uint64_t, NodeId> by_distance;
  for (const NodeId node : list_all_nodes(layout)) {
    for (const std::uint64_t node_token : layout[node].tokens)
      by_distance[node_token - token] = node;
  }
  NodeIds walk;
  for (const auto& [distance, node] : by_distance) walk.push_back(node);
  return walk;
}

void fill_replicas(NodeIds& selected, const NodeIds& walk, int factor) {
  for (const NodeId node : walk) {
    if (std::ssize(selected) < factor && std::ranges::count(selected, node) == 0)
      selected.push_back(node);
  }
}

// Cassandra 3's algorithm: one node from each rack, and then the skipped nodes.
NodeIds select_by_racks(const Layout& layout, const NodeIds& walk, const Replication& replication) {
  NodeIds all;
  for (const auto& [dc, factor] : replication.per_dc) {
    NodeIds local = walk;
    std::erase_if(local, [&, &dc = dc](NodeId node) { return layout[node].dc != dc; });
    NodeIds selected;
    std::set<std::string> racks;
    for (const NodeId node : local) {
      if (std::ssize(selected) < factor && racks.insert(layout[node].rack).second)
        selected.push_back(node);
    }
    fill_replicas(selected, local, factor);
    all.insert(all.end(), selected.begin(), selected.end());
  }
  return all;
}

NodeIds select_by_old_strategy(const Layout& layout, const NodeIds& walk, int factor) {
  NodeIds selected{walk[0]};
  const NodeInfo& first = layout[walk[0]];
  std::set<bool> found;  // whether in the first node's datacenter
  for (const NodeId node : walk) {
    const bool local = layout[node].dc == first.dc;
    if (std::ssize(selected) == factor || (local && layout[node].rack == first.rack)) continue;
    if (found.insert(local).second) selected.push_back(node);
  }
  fill_replicas(selected, walk, factor);
  return selected;
}

}  // namespace

TEST_CASE("Murmur3 tokens are Cassandra's") {
  CHECK(compute_murmur3_token("123") == -7468325962851647638);
  CHECK(compute_murmur3_token(std::string(8, '\xFE')) == -8927430733708461935);
  CHECK(compute_murmur3_token(to_bytes(1)) == -4069959284402364209);
  CHECK(compute_murmur3_token(to_bytes(-1)) == 7297452126230313552);
  CHECK(compute_murmur3_token("") == INT64_MIN);
}

TEST_CASE("each strategy places replicas as a plain walk of the ring does") {
  Random random(1);
  for (int round = 0; round < 1500; ++round) {
    const Layout layout = generate_layout(random);
    Replication by_dc;
    for (const char* dc : {"dc0", "dc1", "absent"}) by_dc.per_dc[dc] = random.next_between(1, 5);
    const int factor = random.next_between(1, 6);
    const Placement racks(layout, by_dc);
    const Placement simple(layout, {ReplicationStrategy::simple, factor});
    const Placement old(layout, {ReplicationStrategy::old_network_topology, factor});
    for (std::size_t range = 0; range < simple.get_range_count(); ++range) {
      const Token token = simple.get_range(range).start + 1;
      const NodeIds walk = list_owners_from(layout, token);
      NodeIds first;
      fill_replicas(first, walk, factor);
      INFO("round " << round);
      REQUIRE(std::ranges::equal(simple.get_replicas(token), first));
      REQUIRE(std::ranges::equal(old.get_replicas(token),
                                 select_by_old_strategy(layout, walk, factor)));
      REQUIRE(std::ranges::is_permutation(racks.get_replicas(token),
                                          select_by_racks(layout, walk, by_dc)));
    }
  }
}

TEST_CASE("a range includes its end, and a ring without tokens has no replicas") {
  const Placement placement({{"dc1", "a", {10}}, {"dc1", "a", {20}}},
                            {ReplicationStrategy::simple, 1});
  CHECK(placement.get_replicas(10)[0] == 0);
  CHECK(placement.get_replicas(11)[0] == 1);
  CHECK(placement.get_replicas(21)[0] == 0);
  CHECK(Placement({}, {ReplicationStrategy::simple, 1}).get_replicas(0).empty());
}
