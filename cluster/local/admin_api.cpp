#include "cluster/local/admin_api.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/contains.h"
#include "base/names.h"
#include "internode/framing.h"

namespace faultline::local {
namespace {

using nlohmann::json;
using AddressList = std::vector<internode::Address>;

json serialize_addresses(const AddressList& addresses) {
  json texts = json::array();
  for (const internode::Address address : addresses)
    texts.push_back(internode::format_address(address));
  return texts;
}

AddressList parse_addresses(const json& texts) {
  AddressList addresses;
  for (const json& text : texts) addresses.push_back(internode::parse_address(text));
  return addresses;
}

json serialize_status(const server::Node& node, const ClockFile& clock) {
  const server::NodeStatus status = node.get_status();
  return {{"format", 1},
          {"serving", status.is_serving},
          {"live", serialize_addresses(status.live)},
          {"ring", serialize_addresses(status.ring)},
          {"moving", serialize_addresses(status.moving)},
          {"schema_version", status.schema_version},
          {"hints_pending", status.has_pending_hints},
          {"batches_pending", status.has_pending_batches},
          {"clock_offset", format_exact_duration(clock.get_offset())},
          {"paths_reached", node.get_coverage_counts()}};
}

// Parses `body`, a JSON object whose values are strings and whose keys are in `known_names`.
Settings parse_fields(const std::string& body, const std::vector<std::string>& known_names) {
  // Discards nested values during parsing.
  const auto limit_depth = [](int depth, json::parse_event_t, json&) { return depth < 2; };
  const json object = body.empty() ? json::object() : json::parse(body, limit_depth, false);
  if (!object.is_object()) throw InputError("the request body must be a JSON object");
  Settings fields;
  for (const auto& [key, value] : object.items()) {
    if (!contains(known_names, key))
      throw InputError(format_unknown_name_error("field", key, known_names));
    if (!value.is_string()) throw InputError(key + " must be a string");
    fields[key] = value;
  }
  return fields;
}

void run_admin_operation(const IncomingHttpRequest& call, std::string_view operation_name,
                         server::Node& node) {
  Settings fields = parse_fields(call.body, {"keyspace", "peer", "source_dc"});
  server::AdminRequest request{
      .operation = find_by_name(admin_operations, "operation", operation_name).operation,
      .keyspace = fields["keyspace"],
      .source_dc = fields["source_dc"]};
  if (request.operation == AdminOperation::remove_node)
    request.peer = internode::parse_address(fields["peer"]);
  node.execute_admin_request(request, [respond_json = call.respond_json](const Status& status) {
    respond_json(status.is_ok() ? 200 : 500,
                 status.is_ok() ? "{}" : serialize_error(status.get_message()));
  });
}

std::string make_admin_url(const std::string& address, std::string_view path) {
  return fmt::format("http://{}:{}/{}", address, admin_port, path);
}

}  // namespace

void handle_admin_request(const IncomingHttpRequest& call, server::Node& node, ClockFile& clock) {
  constexpr std::string_view admin_prefix = "/admin/";
  if (call.method == "GET" && call.path == "/status") {
    call.respond_json(200, serialize_status(node, clock).dump());
  } else if (call.method == "POST" && call.path == "/clock") {
    clock.set_offset(parse_duration(parse_fields(call.body, {"offset"})["offset"]));
    call.respond_json(200, "{}");
  } else if (call.method == "POST" && call.path.starts_with(admin_prefix)) {
    run_admin_operation(call, std::string_view(call.path).substr(admin_prefix.size()), node);
  } else {
    call.respond_json(
        404,
        serialize_error("the endpoints are GET /status, POST /clock and POST /admin/OPERATION"));
  }
}

HttpRequest make_status_request(const std::string& address) {
  return {make_admin_url(address, "status")};
}

std::optional<NodeStatusReport> parse_status_report(const HttpReply& reply) {
  if (!reply.status.is_ok()) return std::nullopt;
  const json body = json::parse(reply.body);
  return NodeStatusReport{
      {body.at("serving"), parse_addresses(body.at("live")), parse_addresses(body.at("ring")),
       parse_addresses(body.at("moving")), body.at("schema_version"), body.at("hints_pending"),
       body.at("batches_pending")},
      body.at("paths_reached")};
}

HttpRequest make_admin_request(const std::string& address, const server::AdminRequest& request) {
  const json body{{"keyspace", request.keyspace},
                  {"peer", internode::format_address(request.peer)},
                  {"source_dc", request.source_dc}};
  return {.url = make_admin_url(address, fmt::format("admin/{}", get_name(request.operation))),
          .is_post = true,
          .body = body.dump(),
          .timeout = admin_timeout};
}

}  // namespace faultline::local
