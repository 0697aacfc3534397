#include "cluster/links.h"

#include <catch2/catch.hpp>

#include "topology/layout.h"

using namespace faultline;
using internode::MessageKind;

TEST_CASE("links") {
  LinkModel links(parse_topology("eu:2,us:1"), 70ms, Random(1));

  SECTION("only cross-datacenter messages have latency") {
    CHECK(links.compute_arrival_time(0, 1, MessageKind::write, 10, 1s) == 1s);
    CHECK(links.compute_arrival_time(2, 1, MessageKind::write, 10, 1s) == 1035ms);
  }
  SECTION("a rule applies only to its direction and message kinds") {
    links.set_rules(
        {{.from = {0}, .to = {1}}, {.from = {1}, .to = {2}, .kinds = {MessageKind::hint}}});
    CHECK_FALSE(links.compute_arrival_time(0, 1, MessageKind::gossip, 10, 0s));
    CHECK(links.compute_arrival_time(1, 0, MessageKind::gossip, 10, 0s));
    CHECK_FALSE(links.compute_arrival_time(1, 2, MessageKind::hint, 10, 0s));
    CHECK(links.compute_arrival_time(1, 2, MessageKind::write, 10, 0s));
    links.set_rules({});
    CHECK(links.compute_arrival_time(0, 1, MessageKind::gossip, 10, 0s));
  }
  SECTION("delays add up, and messages queue on a slow link") {
    links.set_rules({{.from = {0}, .to = {2}, .loss_percent = 0, .delay = 5ms},
                     {.from = {0}, .to = {2}, .loss_percent = 0, .bytes_per_second = 1000}});
    CHECK(links.compute_arrival_time(0, 2, MessageKind::write, 100, 0s) == 140ms);
    CHECK(links.compute_arrival_time(0, 2, MessageKind::write, 100, 0s) == 240ms);
  }
  SECTION("partial loss drops about the specified percentage") {
    links.set_rules({{.from = {0}, .to = {1}, .loss_percent = 30}});
    int lost_count = 0;
    for (int i = 0; i < 1000; ++i)
      lost_count += links.compute_arrival_time(0, 1, MessageKind::read, 10, 0s) ? 0 : 1;
    CHECK(lost_count == Approx(300).margin(50));
  }
}
