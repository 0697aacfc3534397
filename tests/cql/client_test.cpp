#include "cql/client.h"

#include <deque>
#include <set>

#include <catch2/catch.hpp>

#include "cql/notation.h"
#include "runtime/sim/simulation.h"
#include "runtime/wait.h"

namespace faultline::cql {
namespace {

template <class Write>
std::string encode_body(Write write) {
  std::string body;
  ProtocolWriter writer(body);
  write(writer);
  return body;
}

std::string encode_error_body(const Error& error) {
  return encode_body([&](ProtocolWriter& out) { out.write_error(error); });
}

void write_metadata(ProtocolWriter& out) {
  out.write_fixed(rows_flag::global_table_spec);
  out.write_fixed(1);
  for (const char* name : {"keyspace", "table", "v"}) out.write_string(name);
  out.write_type({TypeId::int32});
}

std::string encode_single_row(int value) {
  return encode_body([&](ProtocolWriter& out) {
    out.write_fixed(static_cast<int>(ResultKind::rows));
    write_metadata(out);
    out.write_fixed(1);
    out.write_value(to_bytes(value));
  });
}

std::string encode_prepared_body(std::string_view id) {
  return encode_body([&](ProtocolWriter& out) {
    out.write_fixed(static_cast<int>(ResultKind::prepared));
    out.write_string(id);
    for (int empty = 0; empty < 3; ++empty) out.write_fixed(0);  // no markers
    write_metadata(out);
  });
}

// A client, and a fake node whose responses the test sends explicitly.
struct ClientFixture {
  struct ReceivedRequest {
    std::int16_t stream;
    Opcode opcode;
    std::string body;
  };

  explicit ClientFixture(ClientOptions options = {})
      : client(std::make_unique<Client>(loop, endpoint, std::move(options))) {}

  void accept_connection(std::unique_ptr<Stream> accepted) {
    stream = std::move(accepted);
    stream->start_reading({.on_receive = [this](std::string_view bytes) { receive_bytes(bytes); },
                           .on_close = [](const CloseReason&) {}});
  }
  void receive_bytes(std::string_view bytes) {
    splitter.feed_bytes(bytes);
    while (const auto frame = splitter.read_next_frame()) {
      received_requests.push_back({frame->stream, frame->opcode, std::string(frame->body)});
    }
  }
  ReceivedRequest expect_request(Opcode opcode) {
    loop.run_until([&] { return !received_requests.empty(); });
    ReceivedRequest first = received_requests.front();
    received_requests.pop_front();
    REQUIRE(first.opcode == opcode);
    return first;
  }
  static std::string encode_response_frame(const ReceivedRequest& request, Opcode opcode,
                                           std::string_view body) {
    std::string frame;
    begin_frame(frame, FrameDirection::response, request.stream, opcode);
    frame += body;
    end_frame(frame, 0);
    return frame;
  }
  void send_response(const ReceivedRequest& request, Opcode opcode,
                     std::string_view body = "") const {
    stream->send_bytes(encode_response_frame(request, opcode, body));
  }
  void complete_handshake() { send_response(expect_request(Opcode::startup), Opcode::ready); }

  Client::ResponseHandler make_response_collector() {
    return [this](Response response) { responses.push_back(std::move(response)); };
  }
  void send_query() { client->send_query("SELECT v FROM t", {}, make_response_collector()); }
  Response wait_for_response() {
    loop.run_until([&] { return !responses.empty(); });
    Response first = responses.front();
    responses.pop_front();
    return first;
  }
  ErrorCode wait_for_error_code() { return wait_for_response().error.value().code; }

  Endpoint endpoint{"10.0.0.1", 9042};  // in the simulated network
  sim::Simulation simulation{1};
  sim::Process loop{simulation};
  std::unique_ptr<Listener> listener = loop.open_listener(
      endpoint, [this](auto accepted) { accept_connection(std::move(accepted)); });
  std::unique_ptr<Stream> stream;
  FrameSplitter splitter;
  std::deque<ReceivedRequest> received_requests;
  std::deque<Response> responses;
  std::unique_ptr<Client> client;
};

TEST_CASE_METHOD(ClientFixture, "responses match their requests in any order and any chunking") {
  send_query();
  send_query();
  complete_handshake();
  const ReceivedRequest first = expect_request(Opcode::query);
  const ReceivedRequest second = expect_request(Opcode::query);
  CHECK(first.stream > 0);
  CHECK(second.stream > 0);
  for (const char byte : encode_response_frame(second, Opcode::result, encode_single_row(2)) +
                             encode_response_frame(first, Opcode::result, encode_single_row(1))) {
    stream->send_bytes({&byte, 1});
    sleep_for(loop, 1ms);
  }
  CHECK(wait_for_response().get_cell(0, 0) == to_bytes(2));
  CHECK(wait_for_response().get_cell(0, 0) == to_bytes(1));
}

TEST_CASE_METHOD(ClientFixture, "a late response is not matched to a later request") {
  send_query();
  complete_handshake();
  const ReceivedRequest late = expect_request(Opcode::query);
  CHECK(wait_for_error_code() == ErrorCode::client_timeout);
  send_query();
  const ReceivedRequest next = expect_request(Opcode::query);
  CHECK(next.stream != late.stream);
  send_response(late, Opcode::result, encode_single_row(1));
  send_response({}, Opcode::error, encode_error_body({ErrorCode::overloaded}));  // on stream 0
  send_response(next, Opcode::result, encode_single_row(2));
  CHECK(wait_for_response().get_cell(0, 0) == to_bytes(2));
  CHECK(responses.empty());
}

TEST_CASE_METHOD(ClientFixture, "each request times out at its own deadline") {
  send_query();
  complete_handshake();
  sleep_for(loop, 5s);
  const Time second = loop.get_time();
  send_query();
  CHECK(wait_for_error_code() == ErrorCode::client_timeout);
  CHECK(loop.get_time() == 12s);
  CHECK(wait_for_error_code() == ErrorCode::client_timeout);
  CHECK(loop.get_time() == second + 12s);
}

TEST_CASE_METHOD(ClientFixture, "only a request that was sent can have had an effect") {
  send_query();
  SECTION("no node is listening") {
    CHECK(wait_for_error_code() == ErrorCode::not_sent);  // this node never completes the handshake
    listener.reset();
    send_query();
    CHECK(wait_for_error_code() == ErrorCode::not_sent);
  }
  SECTION("the connection breaks") {
    complete_handshake();
    expect_request(Opcode::query);
    client->execute_statement(client->register_statement("UPDATE"), {}, make_response_collector());
    expect_request(Opcode::prepare);
    stream.reset();
    CHECK(wait_for_error_code() == ErrorCode::connection_lost);
    CHECK(wait_for_error_code() == ErrorCode::not_sent);
    send_query();
    complete_handshake();
    send_response(expect_request(Opcode::query), Opcode::result, encode_single_row(1));
    CHECK(!wait_for_response().error);
    CHECK(received_requests.empty());
  }
}

TEST_CASE_METHOD(ClientFixture,
                 "a statement is prepared once, and again after an Unprepared error") {
  const auto statement = client->register_statement("SELECT v FROM t");
  client->execute_statement(statement, {}, make_response_collector());
  client->execute_statement(statement, {}, make_response_collector());
  complete_handshake();
  send_response(expect_request(Opcode::prepare), Opcode::result, encode_prepared_body("old"));
  send_response(expect_request(Opcode::execute), Opcode::error,
                encode_error_body({ErrorCode::write_timeout}));
  send_response(expect_request(Opcode::execute), Opcode::error,
                encode_error_body({ErrorCode::unprepared}));
  send_response(expect_request(Opcode::prepare), Opcode::result, encode_prepared_body("new"));
  const ReceivedRequest retry = expect_request(Opcode::execute);
  CHECK(ProtocolReader(retry.body).read_string() == "new");
  send_response(retry, Opcode::result, encode_body([](ProtocolWriter& out) {
                  for (const int number : {2, rows_flag::no_metadata, 1, 1, 4, 7})
                    out.write_fixed(number);
                }));
  CHECK(wait_for_error_code() == ErrorCode::write_timeout);
  const Response rows = wait_for_response();
  CHECK(rows.columns->at(0).name == "v");
  CHECK(rows.get_cell(0, 0) == to_bytes(7));
}

TEST_CASE("the handshake authenticates and selects the keyspace") {
  ClientFixture fixture({.keyspace = "a\"b", .username = "me", .password = "secret"});
  fixture.send_query();
  fixture.send_response(fixture.expect_request(Opcode::startup), Opcode::authenticate);
  const auto login = fixture.expect_request(Opcode::auth_response);
  CHECK(ProtocolReader(login.body).read_long_string() == std::string_view("\0me\0secret", 10));
  SECTION("valid credentials") {
    fixture.send_response(login, Opcode::auth_success);
    CHECK(ProtocolReader(fixture.expect_request(Opcode::query).body).read_long_string() ==
          R"(USE "a""b")");
  }
  SECTION("invalid credentials") {
    fixture.send_response(login, Opcode::error,
                          encode_error_body({ErrorCode::authentication, "no"}));
    CHECK(fixture.wait_for_error_code() == ErrorCode::authentication);
  }
}

TEST_CASE_METHOD(ClientFixture, "only a password authenticator needs a username") {
  const auto require_login = [&](std::string_view authenticator) {
    std::string body;
    ProtocolWriter(body).write_string(authenticator);
    send_query();
    send_response(expect_request(Opcode::startup), Opcode::authenticate, body);
  };
  SECTION("certificate") {
    require_login("org.apache.cassandra.auth.MutualTlsAuthenticator");
    send_response(expect_request(Opcode::auth_response), Opcode::auth_success);
    expect_request(Opcode::query);
  }
  SECTION("password") {
    require_login("org.apache.cassandra.auth.PasswordAuthenticator");
    CHECK(wait_for_error_code() == ErrorCode::authentication);
  }
}

TEST_CASE_METHOD(ClientFixture, "a handler may destroy its client") {
  int call_count = 0;
  for (int request = 0; request < 2; ++request) {
    client->send_query("", {}, [&](const Response&) {
      ++call_count;
      client.reset();
    });
  }
  complete_handshake();
  const ReceivedRequest first = expect_request(Opcode::query);
  const ReceivedRequest second = expect_request(Opcode::query);
  send_response(first, Opcode::result, encode_single_row(1));
  send_response(second, Opcode::result, encode_single_row(2));
  sleep_for(loop, 1min);
  CHECK(call_count == 1);
}

TEST_CASE_METHOD(ClientFixture,
                 "when stream IDs run out, requests are rejected and no ID is reused") {
  constexpr std::size_t request_count = 33'000;
  for (std::size_t count = 0; count < request_count; ++count) send_query();
  complete_handshake();
  sleep_for(loop, 1s);
  std::set<int> streams;
  for (const ReceivedRequest& request : received_requests) streams.insert(request.stream);
  CHECK(streams.size() == received_requests.size());
  CHECK(*streams.begin() > 0);
  CHECK(received_requests.size() + responses.size() == request_count);
  CHECK(wait_for_error_code() == ErrorCode::not_sent);
}

TEST_CASE("a corrupted frame gives each request exactly one response") {
  Random random(3);
  std::size_t lost_count = 0;
  for (int round = 0; round < 2'000; ++round) {
    ClientFixture fixture;
    const bool prepares = round % 2 == 0;
    if (prepares) {
      fixture.client->execute_statement(fixture.client->register_statement("?"), {},
                                        fixture.make_response_collector());
    } else {
      fixture.send_query();
    }
    fixture.complete_handshake();
    std::string frame = ClientFixture::encode_response_frame(
        fixture.expect_request(prepares ? Opcode::prepare : Opcode::query), Opcode::result,
        prepares ? encode_prepared_body("id") : encode_single_row(1));
    for (auto corruption_count = random.next_between(1, 3); corruption_count > 0;
         --corruption_count) {
      const std::size_t offset = random.next_below(frame.size());
      frame[offset] = static_cast<char>(random.next_uint64());
    }
    fixture.stream->send_bytes(frame);
    sleep_for(fixture.loop, 1min);
    REQUIRE(fixture.responses.size() == 1);
    const auto& error = fixture.responses[0].error;
    if (error && error->code == ErrorCode::connection_lost) ++lost_count;
  }
  CHECK(lost_count > 300);
}

}  // namespace
}  // namespace faultline::cql
