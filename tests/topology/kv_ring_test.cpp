#include <algorithm>
#include <set>

#include <catch2/catch.hpp>

#include "base/errors.h"
#include "topology/kv/ring.h"
#include "topology/layout.h"

namespace faultline::kv {
namespace {

Ring make_kv_ring(const std::string& flavor, const Layout& layout) {
  return {layout, parse_store_config({{"flavor", flavor}})};
}

TEST_CASE("a position is the start of the MD5 digest") {
  CHECK(static_cast<std::uint64_t>(compute_md5_position("abc")) == 0x900150983cd24fb0);  // RFC 1321
}

TEST_CASE("in one datacenter, Dynamo's primaries are the nearest distinct hosts clockwise") {
  const Layout layout = parse_topology("dc1:7", 8);
  const Ring ring = make_kv_ring("dynamo", layout);
  for (int key = 0; key < 300; ++key) {
    const Token position = compute_md5_position(std::to_string(key));
    NodeIds nearest = list_all_nodes(layout);
    std::ranges::sort(nearest, {}, [&](NodeId node) {
      std::uint64_t min_distance = UINT64_MAX;
      for (const std::uint64_t token : layout[node].tokens)
        min_distance = std::min(min_distance, token - position);
      return min_distance;
    });
    REQUIRE(ring.get_primaries(position, 3) == NodeIds(nearest.begin(), nearest.begin() + 3));
    const auto get_entries =
        ring.get_preference_list(position, 3, [&](NodeId node) { return node != nearest[1]; });
    REQUIRE(get_entries == std::vector<PreferenceListEntry>{{nearest[0], nearest[0]},
                                                            {nearest[2], nearest[2]},
                                                            {nearest[3], nearest[1]}});
  }
}

TEST_CASE("Dynamo spreads a key over the datacenters, however small") {
  const Layout layout = parse_topology("eu:6,us:2,ap:1", 8);
  const Ring ring = make_kv_ring("dynamo", layout);
  for (int key = 0; key < 300; ++key) {
    std::set<std::string> dcs;
    for (const NodeId node : ring.get_primaries(compute_md5_position(std::to_string(key)), 3))
      dcs.insert(layout[node].dc);
    REQUIRE(dcs.size() == 3);
  }
}

TEST_CASE("one live node is the fallback for all in Riak, and for none in Dynamo or Voldemort") {
  const auto get_entries = [](const std::string& flavor) {
    return make_kv_ring(flavor, parse_topology("dc1:3")).get_preference_list(1, 3, [](NodeId node) {
      return node == 0;
    });
  };
  CHECK(get_entries("riak") == std::vector<PreferenceListEntry>{{0, 0}, {0, 1}, {0, 2}});
  CHECK(get_entries("dynamo") == std::vector<PreferenceListEntry>{{0, 0}});
  CHECK(get_entries("voldemort") == std::vector<PreferenceListEntry>{{0, 0}});
}

TEST_CASE("a store config has Riak's defaults, and rejects unsupported settings") {
  CHECK(format_store_config(parse_store_config({{"flavor", "Riak"}, {"n", "5"}, {"pw", "all"}})) ==
        "N 5, R 3, W 3, PW 5, dvv");
  CHECK_THROWS_AS(parse_store_config({{"flavor", "dynamo"}, {"pr", "1"}}), InputError);
  CHECK_THROWS_AS(parse_store_config({{"flavor", "riak"}, {"r", "4"}}), InputError);
  CHECK_THROWS_AS(parse_store_config({{"flavor", "riak"}, {"ring_size", "60"}}), InputError);
}

}  // namespace
}  // namespace faultline::kv
