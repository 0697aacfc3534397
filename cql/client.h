#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/consistency_level.h"
#include "cql/error.h"
#include "cql/response.h"
#include "cql/type.h"
#include "runtime/host.h"

namespace faultline::cql {

struct QueryParameters {
  ConsistencyLevel level = ConsistencyLevel::quorum;
  ConsistencyLevel serial = ConsistencyLevel::serial;
  std::vector<Value> values;
  std::optional<Timestamp> timestamp;  // if nullopt, the coordinator assigns it
  int page_size = 0;                   // 0 disables paging
  std::string paging_state;
};

struct ClientOptions {
  std::string keyspace;    // to USE on each connection, if not empty
  Duration timeout = 12s;  // per request; exceeds Cassandra's longest server-side timeout
  std::string username;    // sent with `password` if the node requires it
  std::string password;
  std::function<std::unique_ptr<Stream>()> open_stream;  // if empty, plain TCP
};

// One connection to one node over native protocol v4, with many requests in flight. It never
// resends a request, unless the node rejected it as unprepared. It connects on first use, and
// reconnects at the next request after a connection is lost. A request that was never sent fails
// with `not_sent`. Each handler is called once, from the event loop, unless the client is destroyed
// first. A handler may destroy the client.
class Client {
 public:
  using ResponseHandler = std::function<void(Response)>;
  using StatementId = std::size_t;

  Client(Host& host, Endpoint node, ClientOptions options = {});
  ~Client();

  // Sends `text` as an unprepared QUERY.
  void send_query(std::string_view text, const QueryParameters& parameters,
                  ResponseHandler handler);

  // Returns an ID for `text`. The statement is prepared on the node when it is first executed.
  StatementId register_statement(std::string_view text);
  void execute_statement(StatementId statement, const QueryParameters& parameters,
                         ResponseHandler handler);
  // Returns the names and types of the bind markers, or null until `statement` is prepared.
  Columns get_bind_markers(StatementId statement) const;

 private:
  class Connection;
  std::unique_ptr<Connection> connection_;
};

}  // namespace faultline::cql
