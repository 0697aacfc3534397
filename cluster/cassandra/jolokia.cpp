#include "cluster/cassandra/jolokia.h"

#include <nlohmann/json.hpp>

#include "base/contains.h"
#include "base/text.h"
#include "internode/framing.h"
#include "runtime/async.h"

namespace faultline::cassandra {
namespace {

using nlohmann::json;

constexpr const char* storage_service = "org.apache.cassandra.db:type=StorageService";
constexpr const char* batchlog_manager = "org.apache.cassandra.db:type=BatchlogManager";
constexpr const char* hints_service = "org.apache.cassandra.hints:type=HintsService";
constexpr const char* total_hints_metric =
    "org.apache.cassandra.metrics:type=Storage,name=TotalHints";

json make_read_request(const char* bean, json attribute) {
  return {{"type", "read"}, {"mbean", bean}, {"attribute", std::move(attribute)}};
}

json make_exec_request(const char* bean, const char* operation, json::array_t arguments = {}) {
  return {{"type", "exec"},
          {"mbean", bean},
          {"operation", operation},
          {"arguments", std::move(arguments)}};
}

// Appends the new addresses in `texts`, which is a JSON array or an object with address values.
void add_addresses(const json& texts, std::vector<internode::Address>& addresses) {
  for (const json& text : texts) {
    const auto address = internode::parse_address(text.get<std::string>());
    if (!contains(addresses, address)) addresses.push_back(address);
  }
}

server::NodeStatus parse_node_status(const json& responses) {
  const json& storage = responses.at(0).at("value");
  server::NodeStatus status{.is_serving = storage.at("NativeTransportRunning"),
                            .schema_version = storage.at("SchemaVersion")};
  add_addresses(storage.at("LiveNodes"), status.live);
  add_addresses(storage.at("TokenToEndpointMap"), status.ring);
  add_addresses(storage.at("JoiningNodes"), status.moving);
  add_addresses(storage.at("LeavingNodes"), status.moving);
  // Both calls can fail while there is a backlog, and then there is no value.
  status.has_pending_hints = responses.at(1).value("value", json()) != json::array();
  status.has_pending_batches = responses.at(2).value("value", json()) != 0;
  return status;
}

}  // namespace

struct JolokiaClient::JmxCall {
  json request;  // one request, or an array of requests
  StatusCallback done;
  std::function<void(const json& value)> on_value;  // if empty, `done` also reports success
  Duration timeout = admin_timeout;
};

void JolokiaClient::send_call(JmxCall call) const {
  HttpRequest request = agent_;
  request.is_post = true;
  request.body = call.request.dump();
  request.timeout = call.timeout;
  http_.send_request(request, [call = std::move(call)](const HttpReply& reply) {
    if (!reply.status.is_ok())
      return call.done(Status::make_failure("Jolokia: " + reply.status.get_message()));
    try {
      const json response = json::parse(reply.body);
      if (response.contains("error")) return call.done(Status::make_failure(response.at("error")));
      if (!call.on_value) return call.done({});
      call.on_value(response.is_array() ? response : response.at("value"));
    } catch (const json::exception& error) {
      call.done(
          Status::make_failure(std::string("unexpected response from Jolokia: ") + error.what()));
    }
  });
}

void JolokiaClient::get_status(StatusHandler handler) const {
  const json attributes{"NativeTransportRunning", "SchemaVersion", "LiveNodes",
                        "TokenToEndpointMap",     "JoiningNodes",  "LeavingNodes"};
  send_call({json::array({make_read_request(storage_service, attributes),
                          make_read_request(hints_service, "PendingHints"),
                          make_exec_request(batchlog_manager, "countAllBatches"),
                          make_read_request(total_hints_metric, "Count")}),
             [handler](const Status&) { handler(std::nullopt, 0); },
             [handler](const json& responses) {
               handler(parse_node_status(responses), responses.at(3).value("value", 0ULL));
             },
             10s});
}

void JolokiaClient::run_admin_request(const server::AdminRequest& request,
                                      StatusCallback done) const {
  const auto execute_operation = [&](const char* operation, json::array_t arguments) {
    send_call(
        {make_exec_request(storage_service, operation, std::move(arguments)), std::move(done)});
  };
  const json tables = request.tables;
  switch (request.operation) {
    using enum AdminOperation;
    case flush:
      return execute_operation("forceKeyspaceFlush(java.lang.String,[Ljava.lang.String;)",
                               {request.keyspace, tables});
    case compact:
      return execute_operation(
          "forceKeyspaceCompaction(boolean,java.lang.String,[Ljava.lang.String;)",
          {false, request.keyspace, tables});
    case cleanup:
      return execute_operation("forceKeyspaceCleanup(java.lang.String,[Ljava.lang.String;)",
                               {request.keyspace, tables});
    case repair:
      return this->run_repair(request, std::move(done));
    case drain:
      return execute_operation("drain", {});
    case rebuild:
      return execute_operation(
          "rebuild(java.lang.String)",
          json::array_t(1, request.source_dc.empty() ? json() : json(request.source_dc)));
    case decommission:
      // Forced, because a system keyspace requires three replicas.
      return execute_operation("decommission(boolean)", json::array_t(1, true));
    case remove_node:
      return this->remove_node(request.peer, std::move(done));
    case replay_batchlog:
      return send_call(
          {make_exec_request(batchlog_manager, "forceBatchlogReplay"), std::move(done)});
  }
}

void JolokiaClient::run_repair(const server::AdminRequest& request, StatusCallback done) const {
  const auto on_started = [self = *this, done](const json& repair_id) {
    if (repair_id == 0) return done({});  // nothing to repair
    const auto attempt = [self, repair_id](const StatusCallback& on_complete,
                                           const RetryCallback& retry) {
      const auto check_repair_status = [on_complete, retry](const json& report) {
        if (report.is_null() || report.at(0) == "IN_PROGRESS")
          return retry("the repair is still running");
        if (report.at(0) == "COMPLETED") return on_complete({});
        on_complete(Status::make_failure(
            "the repair failed: " +
            report.at(std::min<std::size_t>(1, report.size() - 1)).get<std::string>()));
      };
      self.send_call(
          {make_exec_request(storage_service, "getParentRepairStatus", json::array_t(1, repair_id)),
           on_complete, check_repair_status, 10s});
    };
    poll_until(self.host_, 100ms, admin_timeout, attempt, done);
  };
  // As `nodetool repair --full` sends. Its other options equal the server's defaults.
  const json options = json::object({{"incremental", "false"},
                                     {"repairPaxos", "true"},
                                     {"parallelism", "parallel"},
                                     {"columnFamilies", join_text(request.tables, ",")}});
  send_call({make_exec_request(storage_service, "repairAsync(java.lang.String,java.util.Map)",
                               {request.keyspace, options}),
             done, on_started});
}

void JolokiaClient::remove_node(internode::Address peer, StatusCallback done) const {
  send_call({make_read_request(storage_service, "EndpointToHostId"), done,
             [self = *this, peer, done](const json& ids) {
               const json id = ids.value(internode::format_address(peer), json());
               if (id.is_null()) {
                 return done(
                     Status::make_failure(internode::format_address(peer) + " is not in the ring"));
               }
               self.send_call({make_exec_request(storage_service, "removeNode(java.lang.String)",
                                                 json::array_t(1, id)),
                               done});
             }});
}

}  // namespace faultline::cassandra
