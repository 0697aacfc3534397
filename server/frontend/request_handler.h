#pragma once

#include <set>
#include <string>

#include "cql/frame.h"
#include "cql/notation.h"
#include "server/frontend/prepared_statement_cache.h"

namespace faultline::server {

// The protocol state of one client connection.
struct ConnectionState {
  bool started = false;
  std::string keyspace;
  std::set<std::string, std::less<>> events;
};

// Handles the request frames of the native protocol.
class NativeRequestHandler {
 public:
  // The response to a request that executes no statement.
  struct ResponseFrame {
    cql::Opcode opcode;
    std::string body;
  };

  explicit NativeRequestHandler(StatementServices services)
      : services_(services), prepared_(services.catalog) {}

  // Returns nullopt for a statement, which responds through `reply`. Throws `RequestError` or
  // `MalformedBytesError`.
  std::optional<ResponseFrame> handle_frame(const cql::Frame& frame, ConnectionState& session,
                                            ReplyChannel reply);

 private:
  StatementPtr plan_statement(std::string_view text, const ConnectionState& session) const;
  void execute_statement(const StatementPlan& statement, cql::ProtocolReader& in,
                         ReplyChannel reply);
  void execute_batch(cql::ProtocolReader& in, const ConnectionState& session, ReplyChannel reply);

  StatementServices services_;
  PreparedStatementCache prepared_;
};

}  // namespace faultline::server
