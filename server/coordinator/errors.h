#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "cql/error.h"
#include "server/ring/token_metadata.h"
#include "server/statements/coordinator.h"

// The errors that a coordinator returns to clients, with Cassandra's message texts.
namespace faultline::server {

using WriteHandler = Coordinator::WriteHandler;
using ReadHandler = Coordinator::ReadHandler;

// The responses that a request required and received.
struct ResponseCounts {
  ConsistencyLevel level = ConsistencyLevel::one;
  int required_count = 0;
  int received_count = 0;
  int failure_count = 0;  // above 0, the error is a failure instead of a timeout
};

cql::Error make_unavailable_error(ConsistencyLevel level, int required_count, int alive_count);
cql::Error make_write_error(const ResponseCounts& counts, std::string_view write_type);
cql::Error make_read_error(const ResponseCounts& counts, bool data_present);
cql::Error make_unknown_table_error();

// Returns an Unavailable error if too few replicas of `plan` are marked alive.
std::optional<cql::Error> check_available(const ReplicaPlan& plan, const MemberTable& members);

// A handler to be called `count` times, which calls `done` at the first error or the last success.
WriteHandler make_write_barrier(std::size_t count, WriteHandler done);

}  // namespace faultline::server
