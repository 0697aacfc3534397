#include <algorithm>

#include <catch2/catch.hpp>

#include "cluster/convergence.h"
#include "cluster/riak/http_client.h"
#include "runtime/wait.h"
#include "server/kv/clients.h"
#include "topology/kv/ring.h"
#include "topology/layout.h"

namespace faultline::kv {
namespace {

using SiblingValues = std::vector<std::string>;

SiblingValues get_sorted_values(const ClientReply& reply) {
  SiblingValues values;
  for (const ObjectVersion& version : reply.siblings)
    values.push_back(version.is_deleted ? "deleted" : version.value);
  std::ranges::sort(values);
  return values;
}

// A simulated cluster, and one key in it. Anti-entropy is off unless `settings` enables it.
struct KvClusterFixture {
  KvClusterFixture(const std::string& flavor, std::string_view topology, Settings settings = {}) {
    settings.insert({{"flavor", flavor}, {"anti_entropy", "off"}});
    rules = parse_store_config(settings);
    target = make_target({.layout = parse_topology(topology, 8), .settings = settings, .seed = 1});
    target->start_cluster("");
    primaries = Ring(target->get_layout(), rules).get_primaries(name.position, 3);
  }

  ClientReply send_request(NodeId node, ClientRequest request) {
    request.name = name;
    auto client = make_socket_client(target->get_loop(), target->get_endpoint(node));
    if (rules.flavor->client_coordinates) {
      client = make_coordinating_client(target->get_loop(), std::move(client), rules, Bug::none);
    }
    return wait_for_callback<ClientReply>(target->get_loop(), [&](const ReplyHandler& on_reply) {
      client->send_request(request, on_reply);
    });
  }

  ClientReply put_value(NodeId node, std::string value, Quorum quorum = {2, 0, 2},
                        std::string context = "") {
    return send_request(node, {.type = RequestType::put,
                               .quorum = quorum,
                               .context = std::move(context),
                               .version = {.is_deleted = value.empty(), .value = value}});
  }

  SiblingValues get_local_values(NodeId node) {
    return get_sorted_values(send_request(node, {.type = RequestType::get_local_replica}));
  }

  // An empty `side` heals the partition.
  void isolate_nodes(const NodeIds& side) {
    NodeIds other_side = list_all_nodes(target->get_layout());
    std::erase_if(other_side, [&](NodeId node) { return std::ranges::count(side, node) > 0; });
    const std::vector<LinkRule> links{{side, other_side}, {other_side, side}};
    wait_for_callback(target->get_loop(), [&](const StatusCallback& done) {
      target->get_controls().network->set_link_rules(links, done);
    });
    REQUIRE(wait_for_callback(target->get_loop(), [&](const StatusCallback& done) {
              wait_for_gossip_convergence(*target, links, 90s, done);
            }).is_ok());
  }

  void advance_time(Duration duration) { sleep_for(target->get_loop(), duration); }

  ObjectKey name = get_name("bucket", "key");
  StoreConfig rules;
  std::unique_ptr<Target> target;
  NodeIds primaries;
};

TEST_CASE("Dynamo's fallbacks accept a write for unreachable primaries, and hand it off") {
  KvClusterFixture fixture("dynamo", "dc1:5");
  fixture.isolate_nodes(fixture.primaries);
  NodeId non_primary = 0;
  while (std::ranges::count(fixture.primaries, non_primary) > 0) ++non_primary;
  const ClientReply written = fixture.put_value(non_primary, "a");
  CHECK(written.failure == ErrorKind::none);
  CHECK(written.fallback_count == 2);
  CHECK(get_sorted_values(fixture.send_request(fixture.primaries[0], {.quorum = {3}})).empty());
  fixture.isolate_nodes({});
  fixture.advance_time(5s);
  CHECK(fixture.get_local_values(fixture.primaries[0]) == SiblingValues{"a"});
  CHECK(fixture.get_local_values(fixture.primaries[1]) == SiblingValues{"a"});
  CHECK(fixture.target->get_coverage_counts().at("hint-replay") == 2);
}

TEST_CASE("a replica that missed a write is repaired by a read, or by Merkle trees") {
  const std::string repair_method = GENERATE("nothing", "read", "trees");
  KvClusterFixture fixture("dynamo", "dc1:3",
                           {{"anti_entropy", repair_method == "trees" ? "5s" : "off"}});
  fixture.isolate_nodes({2});
  REQUIRE(fixture.put_value(0, "a").failure == ErrorKind::none);
  fixture.isolate_nodes({});
  if (repair_method == "read") fixture.send_request(0, {.quorum = {1}});
  fixture.advance_time(60s);
  CHECK(fixture.get_local_values(2) ==
        (repair_method == "nothing" ? SiblingValues() : SiblingValues{"a"}));
}

TEST_CASE("an isolated Riak node meets W with fallback vnodes, and not PW") {
  KvClusterFixture fixture("riak", "dc1:3");
  fixture.isolate_nodes({0});
  CHECK(fixture.put_value(0, "a").failure == ErrorKind::none);
  CHECK(fixture.put_value(0, "b", {2, 2, 2}).payload == "PW-value unsatisfied: 1/2");
  CHECK(fixture.send_request(0, {.quorum = {2, 2}}).payload == "PR-value unsatisfied: 1/2");
  CHECK(fixture.get_local_values(0) == SiblingValues{"a"});
}

TEST_CASE("without notfound_ok, a read waits for the replica that has the key") {
  const bool notfound_ok = GENERATE(true, false);
  KvClusterFixture fixture("riak", "dc1:3");
  const LinkRule lost_writes{{0}, {1, 2}, {internode::MessageKind::write}};
  wait_for_callback(fixture.target->get_loop(), [&](const StatusCallback& done) {
    fixture.target->get_controls().network->set_link_rules({lost_writes}, done);
  });
  REQUIRE(fixture.put_value(0, "a", {1, 0, 1}).failure == ErrorKind::none);
  CHECK(get_sorted_values(fixture.send_request(1, {.quorum = {1}, .notfound_ok = notfound_ok})) ==
        (notfound_ok ? SiblingValues() : SiblingValues{"a"}));
}

TEST_CASE("without notfound_ok, a read ends after N - R + 1 empty replies") {
  KvClusterFixture fixture("riak", "dc1:3");
  const LinkRule lost_writes{{0}, {1, 2}, {internode::MessageKind::write}};
  const LinkRule lost_reads{{1}, {0}, {internode::MessageKind::read}};
  wait_for_callback(fixture.target->get_loop(), [&](const StatusCallback& done) {
    fixture.target->get_controls().network->set_link_rules({lost_writes, lost_reads}, done);
  });
  REQUIRE(fixture.put_value(0, "a", {1, 0, 1}).failure == ErrorKind::none);
  const Time start = fixture.target->get_loop().get_time();
  const ClientReply reply = fixture.send_request(1, {.quorum = {2}, .notfound_ok = false});
  CHECK(reply.failure == ErrorKind::none);
  CHECK(reply.siblings.empty());
  CHECK(fixture.target->get_loop().get_time() - start < 100ms);
}

TEST_CASE("a tombstone is reaped only once every primary has it") {
  const std::string mode = GENERATE("3000", "keep");
  KvClusterFixture fixture("riak", "dc1:3", {{"delete_mode", mode}});
  fixture.put_value(0, "a", {3, 3, 3});
  fixture.isolate_nodes({2});
  fixture.put_value(0, "", {2, 0, 2}, fixture.send_request(0, {.quorum = {2}}).context);
  fixture.advance_time(10s);
  CHECK(fixture.get_local_values(0) == SiblingValues{"deleted"});
  fixture.isolate_nodes({});
  fixture.advance_time(5s);
  fixture.send_request(0, {.quorum = {3}});
  fixture.advance_time(4s);
  for (const NodeId node : fixture.primaries)
    CHECK(fixture.get_local_values(node) ==
          (mode == "keep" ? SiblingValues{"deleted"} : SiblingValues()));
}

TEST_CASE("Voldemort rejects an obsolete version, and a write with too few reachable primaries") {
  KvClusterFixture fixture("voldemort", "dc1:5");
  REQUIRE(fixture.put_value(0, "a").failure == ErrorKind::none);
  const std::string context = fixture.send_request(0, {.quorum = {2}}).context;
  CHECK(fixture.put_value(1, "b", {2, 0, 2}, context).failure == ErrorKind::none);
  CHECK(fixture.put_value(2, "c", {2, 0, 2}, context).failure == ErrorKind::obsolete);
  CHECK(get_sorted_values(fixture.send_request(3, {.quorum = {3}})) == SiblingValues{"b"});
  fixture.isolate_nodes({fixture.primaries[0], fixture.primaries[1]});
  CHECK(fixture.put_value(fixture.primaries[2], "d").failure == ErrorKind::unavailable);
}

// The shapes below are those of the examples in Riak KV 2.2.3's manual.
TEST_CASE("the Riak client parses siblings in Riak's multipart format") {
  const HttpReply reply{
      .status = Status::make_failure("300"),
      .code = 300,
      .body =
          "\r\n--Yin\r\nContent-Type: text/plain\r\nLink: </buckets/test>; rel=\"up\"\r\n"
          "Etag: 16vic\r\n\r\none\r\n--Yin\r\nContent-Type: text/plain\r\nX-Riak-Deleted: "
          "true\r\n\r\n"
          "\r\n--Yin\r\nEtag: 4v5xO\r\n\r\ntwo\r\n\r\nlines\r\n--Yin--\r\n",
      .headers = {{"content-type", "multipart/mixed; boundary=Yin"}, {"x-riak-vclock", "a85h=="}}};
  const ClientReply read = riak::parse_http_reply(reply, {.quorum = {2, 1}});
  CHECK(get_sorted_values(read) == SiblingValues{"deleted", "one", "two\r\n\r\nlines"});
  CHECK(read.context == "a85h==");
  CHECK(read.fallback_count == 1);

  HttpReply truncated = reply;
  truncated.body.resize(truncated.body.size() - 9);
  CHECK(riak::parse_http_reply(truncated, {}).failure != ErrorKind::none);
}

TEST_CASE("the Riak client sends quorums and context, and treats an unmet PW as indeterminate") {
  const ClientRequest put{.type = RequestType::put,
                          .name = get_name("b", "k"),
                          .quorum = {2, 1, 3},
                          .context = "a85h=="};
  const HttpRequest request = riak::make_http_request("http://127.0.0.1:8098", put);
  CHECK(request.method + " " + request.url ==
        "PUT http://127.0.0.1:8098/buckets/b/keys/k?w=2&pw=1&dw=3");
  CHECK(request.headers == SiblingValues{"Content-Type: text/plain", "X-Riak-Vclock: a85h=="});
  const Status failed = Status::make_failure("no");
  CHECK_FALSE(is_definite(
      riak::parse_http_reply({failed, 503, "PW-value unsatisfied: 1/2\n"}, put).failure));
  CHECK_FALSE(is_definite(riak::parse_http_reply({failed}, put).failure));
  CHECK(is_definite(riak::parse_http_reply({.status = failed, .was_sent = false}, put).failure));
}

}  // namespace
}  // namespace faultline::kv
