#include "cql/error.h"

#include <array>

#include "base/names.h"
#include "history/error_names.h"

namespace faultline::cql {
namespace {

struct ErrorDescriptor {
  ErrorCode code;
  std::string_view name;
  Outcome write_outcome;
};

constexpr auto error_descriptors = std::to_array<ErrorDescriptor>({
    {ErrorCode::unavailable, error_name::unavailable, Outcome::fail},
    {ErrorCode::write_timeout, error_name::write_timeout, Outcome::info},
    {ErrorCode::read_timeout, "read-timeout", Outcome::info},
    {ErrorCode::read_failure, "read-failure", Outcome::info},
    {ErrorCode::write_failure, "write-failure", Outcome::info},
    // A hint backlog can raise it after a batch was logged, or during a Paxos commit.
    {ErrorCode::overloaded, "overloaded", Outcome::info},
    {ErrorCode::invalid, "invalid", Outcome::fail},
    {ErrorCode::syntax, "syntax", Outcome::fail},
    {ErrorCode::config, "config", Outcome::fail},
    {ErrorCode::already_exists, "already-exists", Outcome::fail},
    {ErrorCode::server, "server", Outcome::info},
    {ErrorCode::protocol, "protocol", Outcome::fail},
    {ErrorCode::authentication, "authentication", Outcome::fail},
    {ErrorCode::unauthorized, "unauthorized", Outcome::fail},
    {ErrorCode::bootstrapping, "bootstrapping", Outcome::fail},
    {ErrorCode::truncate, "truncate", Outcome::info},
    {ErrorCode::function_failure, "function-failure", Outcome::fail},
    {ErrorCode::cdc_write_failure, "cdc-write-failure", Outcome::info},
    {ErrorCode::cas_write_unknown, error_name::cas_write_unknown, Outcome::info},
    {ErrorCode::unprepared, "unprepared", Outcome::fail},
    {ErrorCode::not_sent, "not-sent", Outcome::fail},
    {ErrorCode::connection_lost, "connection-lost", Outcome::info},
    {ErrorCode::client_timeout, "client-timeout", Outcome::info},
});

// Used for vendor-specific error codes.
constexpr ErrorDescriptor unknown_error{ErrorCode::server, "server", Outcome::info};

const ErrorDescriptor& get_error_descriptor(ErrorCode code) {
  for (const ErrorDescriptor& descriptor : error_descriptors) {
    if (descriptor.code == code) return descriptor;
  }
  return unknown_error;
}

}  // namespace

std::string_view get_name(ErrorCode code) { return get_error_descriptor(code).name; }

ErrorCode parse_error_code(std::string_view name) {
  return find_by_name(error_descriptors, "error", name).code;
}

Outcome classify_error(const Error& error, StatementKind kind) {
  // A read may repair replicas or finish a Paxos round, but only with values that others wrote.
  if (kind == StatementKind::read) return Outcome::fail;
  if (error.code == ErrorCode::unavailable) {
    // Replicas for the commit are counted only after a quorum has accepted the value.
    if (kind == StatementKind::conditional && !is_serial(error.level)) return Outcome::info;
    // Each partition's availability is checked, and its mutation sent, before the next partition's.
    if (kind == StatementKind::unlogged_batch) return Outcome::info;
  }
  // The condition is read before anything is proposed.
  const bool is_read_error =
      error.code == ErrorCode::read_timeout || error.code == ErrorCode::read_failure;
  if (is_read_error && kind == StatementKind::conditional) return Outcome::fail;
  return get_error_descriptor(error.code).write_outcome;
}

}  // namespace faultline::cql
