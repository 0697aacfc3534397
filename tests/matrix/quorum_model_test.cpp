#include "matrix/quorum_model.h"

#include <catch2/catch.hpp>

#include "topology/layout.h"

namespace faultline {
namespace {

using enum ConsistencyLevel;

TEST_CASE("at RF 3 in one datacenter, QUORUM overlaps itself and equals TWO") {
  const QuorumModel model(make_ring(parse_topology("dc1:3")), {.per_dc = {{"dc1", 3}}});
  CHECK(model.compute_overlap(quorum, quorum).within_dc == 1);
  CHECK(model.compute_overlap(quorum, one).within_dc == 0);
  CHECK_FALSE(model.compute_overlap(quorum, quorum).across_dcs);
  CHECK(model.are_levels_equivalent(two, quorum));
  CHECK_FALSE(model.are_levels_equivalent(three, quorum));
  CHECK(model.get_failing_fraction(quorum, true, OutageScope::node) == 0);
  CHECK(model.get_failing_fraction(all, true, OutageScope::node) == Approx(1));
}

TEST_CASE("across two datacenters, LOCAL_QUORUM trades overlap for availability") {
  const QuorumModel model(make_ring(parse_topology("eu:3,us:3")),
                          {.per_dc = {{"eu", 3}, {"us", 3}}});
  CHECK(model.compute_overlap(local_quorum, local_quorum).across_dcs == 0);
  CHECK(model.compute_overlap(each_quorum, local_quorum).across_dcs == 1);
  CHECK(model.get_failing_fraction(local_quorum, true, OutageScope::dc) == 0);
  CHECK(model.get_failing_fraction(quorum, true, OutageScope::dc) == Approx(1));
  CHECK(model.can_acknowledge_within(local_quorum, OutageScope::dc));
  CHECK_FALSE(model.can_acknowledge_within(quorum, OutageScope::dc));
}

}  // namespace
}  // namespace faultline
