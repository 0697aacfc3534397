#include "platform/http_server.h"

#include <set>

#include <boost/asio/ip/address.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace faultline {
namespace {

namespace http = boost::beast::http;

// A web page can resolve its own host name to our address and then send GET without an Origin
// header, but it cannot change the Host header.
bool is_local_host_header(std::string_view host_header, const std::string& bound_address) {
  std::string host = to_lower(host_header);
  if (!host.ends_with(']')) host = host.substr(0, host.rfind(':'));
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || host == "localhost") return true;
  boost::system::error_code error;
  const auto address = boost::asio::ip::make_address(host, error);
  if (error) return false;
  const auto bound = boost::asio::ip::make_address(bound_address);
  return address == bound || address.is_loopback() || bound.is_unspecified();
}

class HttpServer final : public Listener {
 public:
  HttpServer(Host& host, const Endpoint& endpoint,
             std::function<void(const IncomingHttpRequest&)> handler)
      : address_(endpoint.address),
        handler_(std::move(handler)),
        listener_(host.open_listener(
            endpoint, [this](auto stream) { accept_connection(std::move(stream)); })) {}

 private:
  struct HttpConnection {
    std::unique_ptr<Stream> stream;
    std::string unparsed;
    http::request_parser<http::string_body> parser;
  };
  using WeakConnection = std::weak_ptr<HttpConnection>;

  void accept_connection(std::unique_ptr<Stream> stream) {
    const auto connection = *connections_.insert(std::make_shared<HttpConnection>()).first;
    const WeakConnection handle = connection;
    connection->parser.eager(true);
    connection->stream = std::move(stream);
    connection->stream->start_reading(
        {.on_receive = [this, handle](std::string_view bytes) { on_bytes(handle.lock(), bytes); },
         .on_close = [this, handle](const CloseReason&) { connections_.erase(handle.lock()); }});
  }

  void on_bytes(const std::shared_ptr<HttpConnection>& connection, std::string_view bytes) {
    if (connection->parser.is_done()) return;
    boost::system::error_code error;
    std::string& unparsed = connection->unparsed.append(bytes);
    unparsed.erase(0, connection->parser.put(boost::asio::buffer(unparsed), error));
    if (error && error != http::error::need_more)
      return respond_json(connection, 400, serialize_error(error.message()));
    if (!connection->parser.is_done()) return;

    const auto& request = connection->parser.get();
    if (request.count(http::field::origin) > 0) {
      return respond_json(connection, 403,
                          serialize_error("requests with an Origin header are not allowed"));
    }
    if (!is_local_host_header(request[http::field::host], address_)) {
      return respond_json(
          connection, 403,
          serialize_error(fmt::format("the Host header must be {} or localhost", address_)));
    }
    IncomingHttpRequest call{request.method_string(), request.target(), request.body()};
    for (const auto& field : request) {
      std::string& value = call.headers[to_lower(field.name_string())];
      value.append(value.empty() ? "" : ", ").append(field.value());
    }
    call.respond = [this, handle = WeakConnection(connection)](const HttpResponse& response) {
      if (const auto locked_connection = handle.lock()) send_response(locked_connection, response);
    };
    call.respond_json = [respond = call.respond](int code, const std::string& json) {
      respond(make_json_response(code, json));
    };
    try {
      handler_(call);
    } catch (const InputError& input_error) {
      respond_json(connection, 400, serialize_error(input_error.what()));
    }
  }

  void respond_json(const std::shared_ptr<HttpConnection>& connection, int code,
                    const std::string& json) {
    send_response(connection, make_json_response(code, json));
  }

  static HttpResponse make_json_response(int code, const std::string& json) {
    return {code, "Content-Type: application/json\r\n", json + '\n'};
  }

  void send_response(const std::shared_ptr<HttpConnection>& connection,
                     const HttpResponse& response) {
    const bool has_body =
        connection->parser.get().method() != http::verb::head && response.code != 304;
    connection->stream->send_bytes(fmt::format(
        "HTTP/1.1 {} {}\r\n{}Content-Length: {}\r\nConnection: close\r\n\r\n{}", response.code,
        std::string(http::obsolete_reason(http::int_to_status(response.code))), response.headers,
        response.body.size(), has_body ? response.body : ""));
    connections_.erase(connection);
  }

  std::string address_;
  std::function<void(const IncomingHttpRequest&)> handler_;
  std::set<std::shared_ptr<HttpConnection>> connections_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace

std::unique_ptr<Listener> serve_http(Host& host, const Endpoint& endpoint,
                                     std::function<void(const IncomingHttpRequest&)> handler) {
  return std::make_unique<HttpServer>(host, endpoint, std::move(handler));
}

std::string serialize_error(const std::string& message) {
  return nlohmann::json{{"error", message}}.dump(-1, ' ', false,
                                                 nlohmann::json::error_handler_t::replace);
}

std::string parse_json_error(const std::string& body, const std::string& fallback) {
  const auto json = nlohmann::json::parse(body, nullptr, false);
  return json.contains("error") && json["error"].is_string() ? json["error"].get<std::string>()
                                                             : fallback;
}

}  // namespace faultline
