#include "matrix/kv_quorum_model.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include <catch2/catch.hpp>

#include "history/operation.h"
#include "topology/layout.h"

namespace faultline {
namespace {

constexpr kv::Quorum one_response{.response_count = 1};
constexpr kv::Quorum two_responses{.response_count = 2};
constexpr kv::Quorum three_responses{.response_count = 3};
constexpr kv::Quorum two_primaries{.response_count = 2, .primary_count = 2};

KvQuorumModel make_kv_model(std::string_view flavor, std::string_view topology = "dc1:5") {
  return {parse_topology(topology, 8), {.flavor = kv::parse_flavor(flavor)}};
}

TEST_CASE("R + W > N rules out stale reads only for strict or primary quorums") {
  const KvQuorumModel strict = make_kv_model("voldemort");
  CHECK(strict.find_stale_read_cause(two_responses, two_responses) == nullptr);
  CHECK(strict.compute_overlap(three_responses, two_responses) == 2);
  CHECK(strict.find_stale_read_cause(two_responses, one_response) == &cause::levels_do_not_overlap);
  CHECK(strict.compute_max_stale_probability(one_response, one_response) == Approx(2.0 / 3));

  const KvQuorumModel sloppy = make_kv_model("riak");
  CHECK(sloppy.find_stale_read_cause(three_responses, three_responses) == &cause::sloppy_quorum);
  CHECK(sloppy.compute_max_stale_probability(three_responses, three_responses) == 1);
  CHECK(sloppy.find_stale_read_cause(two_primaries, two_responses) == &cause::sloppy_quorum);
  CHECK(sloppy.find_stale_read_cause(two_primaries, two_primaries) == nullptr);
  CHECK(sloppy.compute_max_stale_probability(two_primaries, two_primaries) == 0);
}

TEST_CASE("availability and tolerated failures equal those of enumerating every outage") {
  const kv::StoreConfig store{.flavor = kv::parse_flavor(GENERATE("dynamo", "riak", "voldemort"))};
  const kv::Quorum quorum =
      GENERATE(as<kv::Quorum>(), one_response, two_responses, three_responses, two_primaries);
  constexpr int node_count = 5;
  constexpr double down_probability = 0.1;
  const Layout layout = parse_topology("dc1:5", 8);
  const kv::Ring ring(layout, store);
  const Token position = kv::compute_md5_position(format_key(0));

  double availability = 0;
  int tolerated_failure_count = node_count;
  for (unsigned down_mask = 0; down_mask < 1U << node_count; ++down_mask) {
    const auto replicas = ring.get_preference_list(
        position, store.n, [&](NodeId node) { return (down_mask >> node & 1) == 0; });
    const auto primary_count =
        std::ranges::count_if(replicas, [](auto entry) { return entry.node == entry.primary; });
    const int down_count = std::popcount(down_mask);
    if (std::ssize(replicas) >= quorum.response_count && primary_count >= quorum.primary_count) {
      availability += std::pow(down_probability, down_count) *
                      std::pow(1 - down_probability, node_count - down_count);
    } else {
      tolerated_failure_count = std::min(tolerated_failure_count, down_count - 1);
    }
  }
  const auto statistics = KvQuorumModel(layout, store).predict_statistics(quorum, down_probability);
  CHECK(statistics.availability == Approx(availability).epsilon(1e-9));
  CHECK(statistics.tolerated_failure_count == tolerated_failure_count);
}

TEST_CASE("a node outage stops a strict quorum of all replicas, but not a sloppy one") {
  const auto get_node_loss = [](std::string_view flavor) {
    return make_kv_model(flavor)
        .predict_statistics(three_responses, 0)
        .outages[0]
        .unavailable_fraction;
  };
  CHECK(get_node_loss("voldemort") == Approx(0.6).margin(0.08));
  CHECK(get_node_loss("dynamo") == 0);
}

TEST_CASE("a write is acknowledged within a failure domain that holds W primaries") {
  const KvQuorumModel model = make_kv_model("dynamo", "eu:3,us:3");
  CHECK(model.can_acknowledge_within(one_response, OutageScope::node));
  CHECK_FALSE(model.can_acknowledge_within(two_responses, OutageScope::node));
  CHECK(model.can_acknowledge_within(two_responses, OutageScope::dc));
  CHECK_FALSE(model.can_acknowledge_within(three_responses, OutageScope::dc));
  CHECK_FALSE(model.predict_statistics(one_response, 0).crosses_wan);
  CHECK(model.predict_statistics(two_responses, 0).crosses_wan);
}

}  // namespace
}  // namespace faultline
