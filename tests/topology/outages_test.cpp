#include "topology/ring/outages.h"

#include <algorithm>

#include <catch2/catch.hpp>

#include "base/random.h"
#include "topology/layout.h"

namespace faultline {
namespace {

// The reference implementation: checks a write to each range with `make_requirement`.
double sum_failing_ranges(const Ring& ring, const Replication& replication, const NodeIds& failed,
                          ConsistencyLevel level, std::string_view dc) {
  const Ownership current(ring, replication);
  const Ownership future(make_future_ring(ring), replication);
  Ring with_all_tokens = ring;
  for (RingNode& node : with_all_tokens.nodes) node.state = RingNodeState::normal;
  const Ownership segments(with_all_tokens, replication);

  NodeIds live = list_all_nodes(current.get_layout());
  std::erase_if(live, [&](NodeId node) { return !ring.nodes[node].up || contains(failed, node); });
  double failing = 0;
  for (std::size_t index = 0; index < segments.get_range_count(); ++index) {
    const auto replicas =
        current.get_replicas(current.find_range_by_token(segments.get_end_token(index)));
    NodeIds pending;
    for (const NodeId node :
         future.get_replicas(future.find_range_by_token(segments.get_end_token(index)))) {
      if (!contains(replicas, node)) pending.push_back(node);
    }
    if (!is_requirement_met(
            make_requirement(level, dc, current.get_layout(), replication, replicas, pending),
            live)) {
      failing += segments.get_range_fraction(index);
    }
  }
  return failing;
}

TEST_CASE("outages count the nodes that are down, joining or leaving") {
  const int seed = GENERATE(range(1, 21));
  CAPTURE(seed);
  Random random(seed);
  Ring ring = make_ring(parse_topology("eu:2+2+1,us:3", 4));
  for (RingNode& node : ring.nodes) node.up = !random.next_bool(1, 4);
  ring.nodes[random.next_below(8)].state = RingNodeState::joining;
  ring.nodes[random.next_below(8)].state = RingNodeState::leaving;
  const Replication replication =
      seed % 2 == 0 ? Replication{.per_dc = {{"eu", 3}, {"us", 1}}}
                    : Replication{.strategy = ReplicationStrategy::simple, .factor = 3};

  const Ownership ownership(ring, replication);
  const RingAvailabilityState condition = get_ring_condition(ring, replication);
  const AvailabilityCalculator calculator(ownership, condition.down);
  std::vector<Outage> outages = list_single_outages(ownership, condition);
  REQUIRE(outages.size() == 8 + 4 + 2);
  outages.push_back({.remaining = compute_coverage(ownership, condition)});
  for (const Outage& outage : outages) {
    for (const ConsistencyLevel level :
         {ConsistencyLevel::one, ConsistencyLevel::local_one, ConsistencyLevel::local_quorum,
          ConsistencyLevel::quorum, ConsistencyLevel::each_quorum, ConsistencyLevel::all}) {
      for (const char* dc : {"eu", "us"}) {
        const double expected = sum_failing_ranges(ring, replication, outage.nodes, level, dc);
        REQUIRE(calculator.compute_unavailable_fraction(outage.remaining, level, dc) ==
                Approx(expected).margin(1e-9));
      }
    }
  }
}

}  // namespace
}  // namespace faultline
