#include <catch2/catch.hpp>

#include "base/errors.h"
#include "topology/layout.h"
#include "topology/replication.h"

using namespace faultline;
using Catch::Contains;

TEST_CASE("a topology gives racks in order and evenly spaced tokens") {
  const Layout layout = parse_topology("eu:2+1, us:2");
  REQUIRE(layout.size() == 5);
  CHECK(layout[0] == NodeInfo{"eu", "rack1", {INT64_MIN + 1}});
  CHECK(layout[2] == NodeInfo{"eu", "rack2", {3074457345618258603}});
  CHECK(layout[4] == NodeInfo{"us", "rack1", {4}});
  CHECK(parse_topology("dc1:2", 16)[1].tokens == parse_topology("dc1:5", 16)[1].tokens);
}

TEST_CASE("an invalid topology or factor is rejected with its cause") {
  for (const char* text : {"", "3", "eu:", "eu:0", "eu:2+", ":3", "eu:3,eu:3", "eu:9999+9999"}) {
    CHECK_THROWS_AS(parse_topology(text), InputError);
  }
  const Layout layout = parse_topology("europe:3,us:2");
  CHECK(parse_rf("europe:3, us:0", layout).get_total_factor() == 3);
  CHECK_THROWS_WITH(parse_rf("3", layout), Contains("us has only 2 nodes"));
  CHECK_THROWS_WITH(parse_rf("eurpe:3", layout), Contains("did you mean 'europe'"));
}

TEST_CASE("a replication map is parsed in each commonly pasted format") {
  const Layout layout = parse_topology("eu-west:3,us:3");
  const auto input = GENERATE(
      "{'class': 'NetworkTopologyStrategy', 'eu-west': 3, 'us': 1}",
      R"({"class":"org.apache.cassandra.locator.NetworkTopologyStrategy","eu-west":"3","us":"1"})",
      "CREATE KEYSPACE k WITH replication = {\r\n 'class': 'NetworkTopologyStrategy',\r\n"
      " 'eu-west': '3', 'us': '1', 'old': '0',\r\n} AND durable_writes = true;",
      "{‘class’: ‘NetworkTopologyStrategy’, ‘replication_factor’: 3, ‘us’: 1}",
      "class: networktopologystrategy, eu-west: 3, us: 1");
  CHECK(to_cql(parse_replication(input, layout)) ==
        "{'class': 'NetworkTopologyStrategy', 'eu-west': 3, 'us': 1}");
}

TEST_CASE("an invalid replication map is rejected") {
  const auto parse_map = [](std::string_view text) { return parse_replication(text, {}); };
  CHECK_THROWS_WITH(parse_map("{'class': 'SimpleStratgy'}"),
                    Contains("did you mean 'SimpleStrategy'"));
  CHECK_THROWS_WITH(parse_map("{'class': 'SimpleStrategy', 'eu': 3}"), Contains("not 'eu'"));
  CHECK_THROWS_WITH(parse_map("{'class': 'NetworkTopologyStrategy' 'eu': 3}"), Contains("comma"));
  CHECK_THROWS_WITH(parse_map("{'class': 'NetworkTopologyStrategy', 'eu': '3/1'}"),
                    Contains("transient"));
  const Replication quoted{.per_dc = {{"it's", 2}}};
  CHECK(parse_map(to_cql(quoted)) == quoted);
}
