#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "platform/http_client.h"
#include "server/admin.h"

namespace faultline::cassandra {

// A client for one node's JMX interface, through the Jolokia agent in its JVM.
class JolokiaClient {
 public:
  // `written_hint_count` is the node's TotalHints counter, which rises before `status` shows
  // pending hints.
  using StatusHandler = std::function<void(std::optional<server::NodeStatus> status,
                                           std::uint64_t written_hint_count)>;

  // `agent` is the request template with the URL and the credentials.
  JolokiaClient(Host& host, HttpClient& http, HttpRequest agent)
      : host_(host), http_(http), agent_(std::move(agent)) {}

  // The handlers may outlive this object.
  void get_status(StatusHandler handler) const;
  void run_admin_request(const server::AdminRequest& request, StatusCallback done) const;

 private:
  struct JmxCall;
  void send_call(JmxCall call) const;
  void run_repair(const server::AdminRequest& request, StatusCallback done) const;
  void remove_node(internode::Address peer, StatusCallback done) const;

  Host& host_;
  HttpClient& http_;
  HttpRequest agent_;
};

}  // namespace faultline::cassandra
