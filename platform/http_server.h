#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "runtime/host.h"

namespace faultline {

struct HttpResponse {
  int code = 200;
  std::string headers;  // lines that each end in CR LF
  std::string body;
};

struct IncomingHttpRequest {
  std::string method;
  std::string path;
  std::string body;
  std::map<std::string, std::string> headers;  // by name in lower case
  // Call exactly one of these, now or later. They do nothing if the client has disconnected.
  std::function<void(int code, const std::string& json)> respond_json;
  std::function<void(const HttpResponse&)> respond;
};

// Serves HTTP on `endpoint` until the result is destroyed, with one request per connection. Rejects
// browser requests: those with an Origin header, or whose Host header is neither the bound address
// nor localhost. An InputError from `handler` gives status 400. Throws HarnessError.
std::unique_ptr<Listener> serve_http(Host& host, const Endpoint& endpoint,
                                     std::function<void(const IncomingHttpRequest&)> handler);

// `{"error": "..."}`.
std::string serialize_error(const std::string& message);
// Returns the `error` field of the JSON `body`, or `fallback` if there is none.
std::string parse_json_error(const std::string& body, const std::string& fallback);

}  // namespace faultline
