#include "cql/error.h"

#include <catch2/catch.hpp>

#include "cql/notation.h"
#include "cql/unavailable.h"

namespace faultline::cql {
namespace {

using namespace std::string_view_literals;
using enum StatementKind;

TEST_CASE("Unavailable may follow a write on ScyllaDB's counters and from Cassandra 6.0") {
  CHECK(may_apply_unavailable_write("scylladb", "2026.2.0", true));
  CHECK_FALSE(may_apply_unavailable_write("scylladb", "2026.2.0", false));
  CHECK(may_apply_unavailable_write("cassandra", "6.0-alpha2", false));
  CHECK_FALSE(may_apply_unavailable_write("cassandra", "5.0.9", true));
}

TEST_CASE("Unavailable rules out an effect only where all is checked before anything is sent") {
  const Error at_commit{.code = ErrorCode::unavailable, .level = ConsistencyLevel::all};
  const Error at_prepare{.code = ErrorCode::unavailable, .level = ConsistencyLevel::local_serial};
  CHECK(classify_error(at_commit, write) == Outcome::fail);
  CHECK(classify_error(at_commit, unlogged_batch) == Outcome::info);
  CHECK(classify_error(at_commit, conditional) == Outcome::info);
  CHECK(classify_error(at_prepare, conditional) == Outcome::fail);
}

TEST_CASE("a write is indeterminate after any error except a rejection") {
  for (const char* name :
       {"server", "overloaded", "truncate", "write-timeout", "write-failure", "cdc-write-failure",
        "cas-write-unknown", "connection-lost", "client-timeout"}) {
    CAPTURE(name);
    CHECK(classify_error({parse_error_code(name)}, write) == Outcome::info);
    CHECK(classify_error({parse_error_code(name)}, conditional) == Outcome::info);
    CHECK(classify_error({parse_error_code(name)}, read) == Outcome::fail);
  }
  for (const char* name : {"protocol", "authentication", "bootstrapping", "syntax", "unauthorized",
                           "invalid", "config", "already-exists", "unprepared", "not-sent"}) {
    CAPTURE(name);
    CHECK(classify_error({parse_error_code(name)}, conditional) == Outcome::fail);
  }
  CHECK(classify_error({ErrorCode::read_timeout}, conditional) == Outcome::fail);
  CHECK(classify_error({static_cast<ErrorCode>(0x4242)}, write) == Outcome::info);
}

TEST_CASE("errors are laid out as the protocol says") {
  const auto timeout =
      "\0\0\x11\0"
      "\0\1m"
      "\0\4"
      "\0\0\0\1"
      "\0\0\0\2"
      "\0\3"
      "CAS"sv;
  const auto unavailable =
      "\0\0\x10\0"
      "\0\1m"
      "\0\4"
      "\0\0\0\2"
      "\0\0\0\1"sv;
  for (const std::string_view bytes : {timeout, unavailable}) {
    const Error error = ProtocolReader(bytes).read_error();
    CHECK(error.level == ConsistencyLevel::quorum);
    CHECK(error.received == 1);
    CHECK(error.required == 2);
    std::string written;
    ProtocolWriter(written).write_error(error);
    CHECK(written == bytes);
  }
  CHECK(ProtocolReader("\xFF\xFF\xFF\xFF\0\0"sv).read_error().code == ErrorCode::server);
}

}  // namespace
}  // namespace faultline::cql
