#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/consistency_level.h"
#include "base/outcome.h"
#include "runtime/close_reason.h"

namespace faultline::cql {

enum class ErrorCode : std::int32_t {
  server = 0x0000,
  protocol = 0x000A,
  authentication = 0x0100,
  unavailable = 0x1000,
  overloaded = 0x1001,
  bootstrapping = 0x1002,
  truncate = 0x1003,
  write_timeout = 0x1100,
  read_timeout = 0x1200,
  read_failure = 0x1300,
  function_failure = 0x1400,
  write_failure = 0x1500,
  cdc_write_failure = 0x1600,
  cas_write_unknown = 0x1700,
  syntax = 0x2000,
  unauthorized = 0x2100,
  invalid = 0x2200,
  config = 0x2300,
  already_exists = 0x2400,
  unprepared = 0x2500,
  // Client-side errors, which no server sends.
  not_sent = -1,
  connection_lost = -2,
  client_timeout = -3,
};

struct Error {
  ErrorCode code = ErrorCode::server;
  std::string message;
  // For unavailable, the timeouts and the failures.
  ConsistencyLevel level = ConsistencyLevel::any;
  int required = 0;
  int received = 0;  // for unavailable, the replicas alive
  int failure_count = 0;
  bool data_present = false;
  std::string write_type;  // SIMPLE, BATCH, CAS, ...
  // For already_exists.
  std::string keyspace;
  std::string table;
  // For unprepared.
  std::string statement_id;
  // For a request that failed because its connection ended.
  CloseCause close_cause = CloseCause::other;
};

// Returns the spelling used in histories and scenarios, such as `write-timeout`.
std::string_view get_name(ErrorCode code);
// Throws InputError.
ErrorCode parse_error_code(std::string_view name);

// Determines whether an error proves that the statement had no effect.
enum class StatementKind : std::uint8_t {
  read,
  write,           // to one partition, or a logged batch
  conditional,     // with IF
  unlogged_batch,  // or a counter batch, over several partitions
};

// Returns `fail` if the statement definitely wrote nothing, otherwise `info`.
Outcome classify_error(const Error& error, StatementKind kind);

}  // namespace faultline::cql
