#pragma once

#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "cql/response.h"
#include "platform/http_server.h"
#include "runtime/real/loop.h"

namespace faultline::testing {

cql::Response make_error(cql::ErrorCode code, const std::string& message);
// A result whose columns all have the type text.
cql::Response make_text_rows(const std::vector<std::string>& columns,
                             const std::vector<std::string>& cells);
// Replaces the value of `column` in every row.
void set_column(cql::Response& response, std::string_view column, const cql::Value& value);

// Makes a bundled node respond as another server does. It is a CQL proxy on port 19042 of the
// node's address, with an HTTP API on `http_port`. The hooks run on its own thread.
class MockServer {
 public:
  static constexpr std::uint16_t http_port = 10001;

  struct MockHooks {
    // May edit the text of a QUERY before the node gets it.
    std::function<void(std::string& query)> on_query;
    // May edit the response. `query` is the original text, or empty for an EXECUTE.
    std::function<void(const std::string& query, cql::Response& response)> on_response;
    std::function<void(const IncomingHttpRequest&)> on_http;
  };

  MockServer(const std::string& address, MockHooks hooks);

  // Each query and HTTP request so far, one on a line.
  std::string get_log();

 private:
  struct ProxyConnection {
    std::unique_ptr<Stream> client;
    std::unique_ptr<Stream> node;
    cql::FrameSplitter requests;
    cql::FrameSplitter responses;
    std::map<std::int16_t, std::string> queries;  // by stream ID
  };

  void accept_connection(std::unique_ptr<Stream> client, const std::string& address);
  void forward_request(ProxyConnection& connection, const cql::Frame& frame);
  void forward_response(ProxyConnection& connection, const cql::Frame& frame) const;
  void append_to_log(const std::string& line);

  MockHooks hooks_;
  std::unique_ptr<RealLoop> loop_ = make_real_loop();
  std::unique_ptr<Listener> proxy_;
  std::unique_ptr<Listener> http_server_;
  std::list<ProxyConnection> connections_;
  std::mutex mutex_;
  std::string log_;
  std::jthread thread_;
};

}  // namespace faultline::testing
