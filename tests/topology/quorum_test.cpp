#include "topology/quorum.h"

#include <algorithm>
#include <bit>

#include <catch2/catch.hpp>

#include "base/random.h"
#include "topology/layout.h"
#include "topology/probability.h"

using namespace faultline;

namespace {

NodeIds list_set_members(unsigned set) {
  NodeIds nodes;
  for (NodeId node = 0; set >> node != 0; ++node) {
    if ((set >> node & 1) != 0) nodes.push_back(node);
  }
  return nodes;
}

constexpr int node_count = 6;

ReplicaRequirement generate_requirement(Random& random) {
  ReplicaRequirement quotas(random.next_between(1, 3));
  for (NodeId node = 0; node < node_count; ++node) {
    if (random.next_bool(5, 6)) quotas[random.next_below(quotas.size())].nodes.push_back(node);
  }
  for (ReplicaQuota& quota : quotas)
    quota.required_count = random.next_between(0, std::ssize(quota.nodes));
  return quotas;
}

std::vector<unsigned> list_satisfying_sets(const ReplicaRequirement& requirement) {
  std::vector<unsigned> sets;
  for (unsigned set = 0; set < 1U << node_count; ++set) {
    if (is_requirement_met(requirement, list_set_members(set))) sets.push_back(set);
  }
  return sets;
}

}  // namespace

TEST_CASE("consistency levels have Cassandra's blockFor") {
  const Layout layout = parse_topology("eu:4,us:3");
  const Replication replication = parse_rf("eu:3,us:2", layout);
  const auto get_required_count = [&](ConsistencyLevel level, std::string_view dc,
                                      const NodeIds& pending = {}) {
    return get_block_for(
        make_requirement(level, dc, layout, replication, NodeIds{0, 1, 2, 4, 5}, pending));
  };
  CHECK(get_required_count(ConsistencyLevel::any, "eu", {3}) == 0);
  CHECK(get_required_count(ConsistencyLevel::quorum, "eu") == 3);
  CHECK(get_required_count(ConsistencyLevel::quorum, "us", {3}) == 4);
  CHECK(get_required_count(ConsistencyLevel::all, "eu") == 5);
  CHECK(get_required_count(ConsistencyLevel::each_quorum, "eu") == 4);
  CHECK(get_required_count(ConsistencyLevel::each_quorum, "eu", {3, 6}) == 6);
  CHECK(get_required_count(ConsistencyLevel::local_quorum, "us", {3}) == 2);
  CHECK(get_required_count(ConsistencyLevel::local_one, "eu", {3}) == 2);
  CHECK(get_required_count(ConsistencyLevel::serial, "eu", {3}) == 4);
  CHECK(get_required_count(ConsistencyLevel::local_serial, "eu") == 2);
}

TEST_CASE("under SimpleStrategy a local quorum is the plain one, from local replicas") {
  const Layout layout = parse_topology("eu:2,us:2");
  const NodeIds replicas{0, 2, 3};
  const auto is_met_in_dc = [&](std::string_view dc) {
    return is_requirement_met(make_requirement(ConsistencyLevel::local_quorum, dc, layout,
                                               {ReplicationStrategy::simple, 3}, replicas),
                              replicas);
  };
  CHECK(is_met_in_dc("us"));
  CHECK_FALSE(is_met_in_dc("eu"));
}

TEST_CASE("the minimum overlap equals that of brute-force enumeration") {
  Random random(2);
  for (int round = 0; round < 1500; ++round) {
    const ReplicaRequirement a = generate_requirement(random);
    const ReplicaRequirement other = generate_requirement(random);
    const ReplicaRequirement& b = round % 10 == 0 ? a : other;
    const unsigned ignored = round % 2 == 0 ? 0 : random.next_below(1U << node_count);
    const std::vector<unsigned> b_sets = list_satisfying_sets(b);
    int min_overlap = node_count;
    for (const unsigned x : list_satisfying_sets(a)) {
      for (const unsigned y : b_sets)
        min_overlap = std::min(min_overlap, std::popcount(x & y & ~ignored));
    }
    INFO("round " << round);
    REQUIRE(compute_min_overlap(a, b, list_set_members(ignored)) == min_overlap);
  }
}

TEST_CASE("availability and the probability of a stale read, for three replicas") {
  const NodeIds nodes{0, 1, 2};
  const auto make_quota_of = [&](int get_required_count) {
    return ReplicaRequirement{{nodes, get_required_count}};
  };
  CHECK(compute_availability(make_quota_of(1), 0.01) == Approx(0.999999).epsilon(1e-12));
  CHECK(compute_availability(make_quota_of(2), 0.01) == Approx(0.999702).epsilon(1e-12));
  CHECK(compute_availability(make_quota_of(3), 0.01) == Approx(0.970299).epsilon(1e-12));
  CHECK(compute_availability(make_quota_of(4), 0.01) == 0);
  CHECK(compute_slow_read_probability(make_quota_of(2), 0.01) == Approx(0.0199));
  CHECK(compute_max_stale_probability(make_quota_of(1), make_quota_of(1), nodes) ==
        Approx(2.0 / 3));
  CHECK(compute_max_stale_probability(make_quota_of(2), make_quota_of(1), nodes) ==
        Approx(1.0 / 3));
  CHECK(compute_max_stale_probability(make_quota_of(1), make_quota_of(2), nodes) ==
        Approx(1.0 / 3));
  CHECK(compute_max_stale_probability(make_quota_of(2), make_quota_of(2), nodes) == 0);
}

TEST_CASE("the probabilities of each pair of levels match enumeration") {
  const Layout layout = parse_topology(GENERATE("eu:3,us:3", "eu:4,us:2", "eu:3,us:2,ap:1"));
  Replication replication;
  for (const NodeInfo& node : layout) ++replication.per_dc[node.dc];
  const auto make_level_requirement = [&](ConsistencyLevel level, std::string_view dc) {
    return make_requirement(level, dc, layout, replication, list_all_nodes(layout));
  };
  const auto levels = {ConsistencyLevel::one,          ConsistencyLevel::two,
                       ConsistencyLevel::three,        ConsistencyLevel::local_one,
                       ConsistencyLevel::local_quorum, ConsistencyLevel::quorum,
                       ConsistencyLevel::each_quorum,  ConsistencyLevel::all};
  const NodeIds nearby_nodes = list_nodes_in_dc(layout, "us");
  const unsigned nearby_set = ((1U << nearby_nodes.size()) - 1) << nearby_nodes[0];

  for (const ConsistencyLevel read : levels) {
    std::vector<unsigned> read_sets = list_satisfying_sets(make_level_requirement(read, "us"));
    CHECK(compute_availability(make_level_requirement(read, "us"), 0.5) ==
          Approx(static_cast<double>(read_sets.size()) / 64));
    std::erase_if(read_sets, [&](unsigned set) {
      return std::popcount(set) > get_block_for(make_level_requirement(read, "us"));
    });
    const auto count_nearby_nodes = [&](unsigned set) { return std::popcount(set & nearby_set); };
    const int max_nearby_count =
        count_nearby_nodes(std::ranges::max(read_sets, {}, count_nearby_nodes));
    std::erase_if(read_sets,
                  [&](unsigned set) { return count_nearby_nodes(set) < max_nearby_count; });

    for (const ConsistencyLevel write : levels) {
      std::ptrdiff_t max_miss_count = 0;
      for (const unsigned write_set : list_satisfying_sets(make_level_requirement(write, "eu"))) {
        max_miss_count = std::max(
            max_miss_count,
            std::ranges::count_if(read_sets, [&](unsigned set) { return (set & write_set) == 0; }));
      }
      INFO(get_name(write) << " " << get_name(read));
      CHECK(compute_max_stale_probability(make_level_requirement(write, "eu"),
                                          make_level_requirement(read, "us"), nearby_nodes) ==
            Approx(static_cast<double>(max_miss_count) / static_cast<double>(read_sets.size())));
    }
  }
}
