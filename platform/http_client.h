#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "runtime/real/loop.h"
#include "runtime/real/tls.h"

namespace faultline {

struct HttpReply {
  Status status;  // a failure, with the reason, unless the code is 2xx
  long code = 0;  // 0 if there was no response
  std::string body;
  std::map<std::string, std::string> headers;  // by name in lower case
  bool was_sent = true;                        // false only if no connection was made
};

struct HttpRequest {
  std::string url;
  bool is_post = false;
  std::string body;  // JSON
  std::string user;  // for basic authentication, if not empty
  std::string password;
  Duration timeout = 10s;
  std::string method;                // overrides GET or POST, if not empty
  std::vector<std::string> headers;  // `NAME: VALUE`; if there are any, the body need not be JSON
  TlsFiles tls;                      // for an https URL
  // If set, `send_request` passes the request to this function instead of sending it.
  std::function<void(const HttpRequest&, std::function<void(const HttpReply&)>)> transport;
};

// The `status` that belongs to the reply's `code` and `body`.
Status get_http_status(const HttpReply& reply);

// Escapes `text` for use as one component of a URL.
std::string encode_url_component(const std::string& text);

// Blocks until the reply arrives. A request to a loopback address never uses a proxy.
HttpReply send_http_request(const HttpRequest& request);

// Sends requests on a background thread, and calls their handlers on the event loop.
class HttpClient {
 public:
  using HttpReplyHandler = std::function<void(const HttpReply&)>;

  explicit HttpClient(RealLoop& loop);
  // Abandons the requests in flight.
  ~HttpClient();

  void send_request(const HttpRequest& request, HttpReplyHandler handler);

 private:
  class TransferThread;
  std::unique_ptr<TransferThread> worker_;
};

}  // namespace faultline
