#include <fstream>

#include <catch2/catch.hpp>

#include "cql/client.h"
#include "cql/frame.h"
#include "cql/notation.h"
#include "runtime/sim/disk.h"
#include "runtime/sim/simulation.h"
#include "runtime/wait.h"
#include "server/node.h"
#include "tests/support/mutation.h"
#include "tests/support/paths.h"

namespace faultline::server {
namespace {

using cql::ErrorCode;
using cql::Opcode;
using testing::mutate_bytes;

struct NullTransport : internode::Transport {
  void start_receiving(ReceiveCallback) override {}
  void send_message(internode::Address, internode::Message) override {}
};

// One node, with the table ks.t.
struct SingleNodeFixture {
  SingleNodeFixture() {
    disk.mount_on_host(host);
    node = std::make_unique<Node>(
        NodeConfig{.address = 1, .cql = endpoint, .node_info = {"dc1", "rack1", {0}}, .seeds = {1}},
        host, disk, peers);
    sleep_for(host, 5s);
    execute_query(
        "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': "
        "1}");
    execute_query("USE ks");
    REQUIRE_FALSE(
        execute_query("CREATE TABLE t (k int, c int, v text, s set<int>, PRIMARY KEY (k, c))")
            .error);
  }

  cql::Response execute_query(std::string_view text, const cql::QueryParameters& parameters = {}) {
    return wait_for_callback<cql::Response>(
        host, [&](const auto& handler) { client.send_query(text, parameters, handler); });
  }
  ErrorCode get_error_code(std::string_view text, const cql::QueryParameters& parameters = {}) {
    const cql::Response response = execute_query(text, parameters);
    REQUIRE(response.error);
    return response.error->code;
  }

  Endpoint endpoint{"127.0.0.1", 9042};
  sim::Simulation world{1};
  sim::Process host{world};
  sim::MemoryDisk disk{world.fork_random()};
  NullTransport peers;
  std::unique_ptr<Node> node;
  cql::Client client{host, endpoint};
};

std::string make_frame(Opcode opcode, std::string_view body) {
  std::string bytes;
  cql::begin_frame(bytes, cql::FrameDirection::request, 7, opcode);
  bytes += body;
  cql::end_frame(bytes, 0);
  return bytes;
}

// A connection that sends arbitrary bytes.
struct RawClient {
  explicit RawClient(SingleNodeFixture& server)
      : host(server.host), stream(host.open_connection(server.endpoint)) {
    stream->start_reading({.on_receive = [this](std::string_view bytes) { received += bytes; },
                           .on_close = [this](const CloseReason&) { closed = true; }});
  }

  void send_startup() {
    std::string body;
    cql::ProtocolWriter out(body);
    out.write_fixed<std::uint16_t>(1);
    out.write_string("CQL_VERSION");
    out.write_string("3.0.0");
    REQUIRE_FALSE(send_bytes(make_frame(Opcode::startup, body)));
  }
  // Sends `bytes`, and returns the response's error code, or nullopt on success.
  std::optional<ErrorCode> send_bytes(std::string_view bytes) {
    received.clear();
    stream->send_bytes(bytes);
    sleep_for(host, 50ms);
    cql::FrameSplitter frames;
    frames.feed_bytes(received);
    const std::optional<cql::Frame> response = frames.read_next_frame();
    REQUIRE(response);
    if (response->opcode != Opcode::error) return std::nullopt;
    return cql::ProtocolReader(response->body).read_error().code;
  }

  EventLoop& host;
  std::unique_ptr<Stream> stream;
  std::string received;
  bool closed = false;
};

// A BATCH of one INSERT with three values, of which the last is unset.
std::string make_batch_body() {
  std::string body;
  cql::ProtocolWriter out(body);
  out.write_raw({"\0\0\1\0", 4});
  out.write_long_string("INSERT INTO ks.t (k, c, s, v) VALUES (1, ?, ?, ?)");
  out.write_fixed<std::uint16_t>(3);
  out.write_long_string(to_bytes(2));
  out.write_long_string(cql::pack_value(cql::TypeId::set, {to_bytes(5), to_bytes(4), to_bytes(5)}));
  out.write_fixed(-2);
  out.write_level(ConsistencyLevel::one);
  out.write_fixed(cql::query_flag::timestamp);
  out.write_fixed<Timestamp>(9);
  return body;
}

TEST_CASE("a batch's values are checked and sorted, and an unset one changes nothing") {
  SingleNodeFixture server;
  server.execute_query("INSERT INTO t (k, c, v) VALUES (1, 2, 'kept') USING TIMESTAMP 1");
  RawClient raw(server);
  raw.send_startup();
  REQUIRE_FALSE(raw.send_bytes(make_frame(Opcode::batch, make_batch_body())));
  const std::vector<cql::Value> expected{
      "kept", cql::pack_value(cql::TypeId::set, {to_bytes(4), to_bytes(5)}),
      to_bytes<Timestamp>(9)};
  CHECK(server.execute_query("SELECT v, s, maxwritetime(s) FROM t").cells == expected);
  CHECK(server.get_error_code("SELECT * FROM t WHERE k = ?", {.values = {"abc"}}) ==
        ErrorCode::invalid);
  CHECK(server.get_error_code("SELECT * FROM t", {.paging_state = "forged"}) ==
        ErrorCode::protocol);
}

TEST_CASE("a prepared statement is replanned when its table changes") {
  SingleNodeFixture server;
  server.execute_query("INSERT INTO t (k, c) VALUES (1, 2)");
  const auto statement = server.client.register_statement("SELECT * FROM ks.t WHERE k = ?");
  const auto execute_prepared = [&] {
    return wait_for_callback<cql::Response>(server.host, [&](const auto& handler) {
      server.client.execute_statement(statement, {.values = {to_bytes(1)}}, handler);
    });
  };
  CHECK(execute_prepared().cells.size() == 4);
  server.execute_query("ALTER TABLE t ADD more int");
  CHECK(execute_prepared().cells.size() == 5);
  server.execute_query("DROP TABLE t");
  CHECK(execute_prepared().error.value().code == ErrorCode::invalid);
}

TEST_CASE("a dropped column can be added again only if its UDTs are set elements or map keys") {
  SingleNodeFixture server;
  server.execute_query("CREATE TYPE pair (a int, b text)");
  const auto [type, can_add_again] = GENERATE(table<std::string, bool>({
      {"frozen<pair>", false},
      {"map<int, frozen<pair>>", false},
      {"map<frozen<pair>, int>", true},
      {"list<frozen<set<frozen<pair>>>>", true},
  }));
  REQUIRE_FALSE(server.execute_query("ALTER TABLE t ADD more " + type).error);
  server.execute_query("ALTER TABLE t DROP more USING TIMESTAMP 9223372036854775807");
  CHECK(server.execute_query("ALTER TABLE t ADD more " + type).error.has_value() != can_add_again);
  server.execute_query("ALTER TABLE t DROP IF EXISTS more");
  CHECK(server.get_error_code("ALTER TABLE t DROP v USING TIMESTAMP 9223372036854775808") ==
        ErrorCode::syntax);
}

TEST_CASE("malformed frames get a protocol error, and the node keeps serving") {
  SingleNodeFixture server;
  RawClient raw(server);
  const std::string batch = make_batch_body();
  CHECK(raw.send_bytes(make_frame(Opcode::batch, batch)) == ErrorCode::protocol);
  CHECK(raw.send_bytes(make_frame(Opcode::startup, "")) == ErrorCode::protocol);
  CHECK(raw.send_bytes(make_frame(Opcode::options, "").replace(0, 1, "\5")) == ErrorCode::protocol);
  raw.send_startup();
  CHECK(raw.send_bytes(make_frame(Opcode::result, "")) == ErrorCode::protocol);
  CHECK(raw.send_bytes(make_frame(static_cast<Opcode>(0x77), "")) == ErrorCode::protocol);
  for (std::size_t size = 0; size < batch.size(); ++size) {
    REQUIRE(raw.send_bytes(make_frame(Opcode::batch, batch.substr(0, size))) ==
            ErrorCode::protocol);
  }
  Random random(1);
  for (int round = 0; round < 3000; ++round) {
    const Opcode opcode =
        round % 4 == 0 ? static_cast<Opcode>(random.next_below(16)) : Opcode::batch;
    REQUIRE(raw.send_bytes(make_frame(opcode, mutate_bytes(batch, random))) != ErrorCode::server);
  }

  CHECK(raw.send_bytes(make_frame(Opcode::query, "").replace(5, 1, "\x7F")) == ErrorCode::protocol);
  sleep_for(server.host, 1s);
  CHECK(raw.closed);
  CHECK_FALSE(server.execute_query("SELECT * FROM t").error);
}

void send_mutated_statements(std::uint64_t seed, int mutation_count) {
  SingleNodeFixture server;
  Random random(seed);
  std::ifstream file(testing::get_source_directory() / "tests/data/cql/statements.cql");
  std::size_t rejected_count = 0;
  for (std::string line; std::getline(file, line);) {
    if (line.empty()) server.execute_query("DROP TABLE t");
    server.execute_query(line);
    for (int round = 0; round < mutation_count; ++round) {
      const std::string text = mutate_bytes(line, random);
      const std::optional<cql::Error> error = server.execute_query(text).error;
      if (!error) continue;
      ++rejected_count;
      if (error->code <= ErrorCode::server) FAIL(text << ": " << error->message);
    }
  }
  CHECK(rejected_count > 1000);
  CHECK(server.execute_query("SELECT * FROM system.local").get_row_count() == 1);
}

TEST_CASE("malformed statements get an error, and the node keeps serving") {
  send_mutated_statements(1, 40);
}

TEST_CASE("very many malformed statements get an error", "[.long]") {
  send_mutated_statements(Catch::rngSeed(), 5000);
}

TEST_CASE("deep nesting is rejected, and errors name the unsupported feature") {
  SingleNodeFixture server;
  for (const std::string unit : {"(", "[", "{", "1+", "f(", "(int)", "-("}) {
    std::string text = "SELECT * FROM t WHERE k = ";
    for (int depth = 0; depth < 100'000; ++depth) text += unit;
    CHECK_THAT(server.execute_query(text).error.value().message,
               Catch::Contains("nested more than"));
  }
  CHECK_THAT(
      server.execute_query("CREATE MATERIALIZED VIEW w AS SELECT * FROM t").error.value().message,
      Catch::Contains("does not support materialized views"));
  CHECK_THAT(server.execute_query("SELECT *\nFROM t WERE k = 1").error.value().message,
             Catch::StartsWith("line 2:7"));
}

}  // namespace
}  // namespace faultline::server
