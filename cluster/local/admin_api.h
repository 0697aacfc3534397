#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "platform/http_client.h"
#include "platform/http_server.h"
#include "runtime/real/clock_file.h"
#include "server/node.h"

// The server and client sides of the HTTP admin API of `faultline node`.
namespace faultline::local {

constexpr std::uint16_t admin_port = 9180;

// Throws InputError for an invalid request.
void handle_admin_request(const IncomingHttpRequest& call, server::Node& node, ClockFile& clock);

struct NodeStatusReport {
  server::NodeStatus status;
  std::map<std::string, std::uint64_t> coverage_counts;
};

HttpRequest make_status_request(const std::string& address);
std::optional<NodeStatusReport> parse_status_report(const HttpReply& reply);
HttpRequest make_admin_request(const std::string& address, const server::AdminRequest& request);

}  // namespace faultline::local
