#include "cluster/existing/admin_client.h"

#include <charconv>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "cluster/cassandra/jolokia.h"
#include "cluster/existing/templates.h"
#include "platform/http_server.h"
#include "runtime/async.h"
#include "runtime/wait.h"

namespace faultline::existing {
namespace {

using nlohmann::json;

// The port and path of the interface's default URL.
std::string get_default_url_suffix(AdminInterface interface) {
  if (interface == AdminInterface::jolokia) return ":8778/jolokia";
  return interface == AdminInterface::scylla ? ":10000" : ":8080";
}

std::string get_health_check_path(AdminInterface interface) {
  if (interface == AdminInterface::jolokia) return "/version";
  return interface == AdminInterface::scylla ? "/gossiper/endpoint/live"
                                             : "/api/v0/probes/readiness";
}

std::string make_scylla_path(const server::AdminRequest& request) {
  const std::string tables = join_text(request.tables, ",");
  if (request.operation == AdminOperation::repair) {
    return fmt::format("/storage_service/repair_async/{}?columnFamilies={}", request.keyspace,
                       tables);
  }
  const std::string_view operation =
      request.operation == AdminOperation::compact ? "compaction" : get_name(request.operation);
  return fmt::format("/storage_service/keyspace_{}/{}?cf={}", operation, request.keyspace, tables);
}

std::string make_management_api_path(AdminOperation admin_operation) {
  if (admin_operation == AdminOperation::repair) return "/api/v1/ops/node/repair";
  if (admin_operation == AdminOperation::cleanup) return "/api/v0/ops/keyspace/cleanup";
  return fmt::format("/api/v0/ops/tables/{}", get_name(admin_operation));
}

// Both REST APIs respond with a bare number or string, with or without quotes.
std::string parse_bare_value(std::string body) {
  std::erase_if(body, [](unsigned char character) {
    return std::isalnum(character) == 0 && character != '-';
  });
  return body;
}

// The management API sets a failed repair to COMPLETED when it ends. The failure is then only in
// `status_changes`.
std::optional<std::string> find_job_error(const json& job) {
  if (!job.contains("status_changes")) return std::nullopt;
  for (const json& change : job["status_changes"]) {
    if (!change.is_object()) continue;
    const json status = change.value("status", json());
    if (status == "ERROR" || status == "ABORT") return change.value("message", status).dump();
  }
  return std::nullopt;
}

// These delimit the response body in the output of curl, which also has the warnings of `exec`.
constexpr std::string_view body_marker = "faultline-body:";
constexpr std::string_view code_marker = ":faultline-code:";

HttpReply parse_curl_output(const std::string& output) {
  const std::size_t body_start = output.find(body_marker);
  const std::size_t body_end = output.rfind(code_marker);
  if (body_start == std::string::npos || body_end == std::string::npos || body_end < body_start) {
    return {.status = Status::make_failure("unexpected output of curl: " + output.substr(0, 300))};
  }
  HttpReply reply{.body = output.substr(0, body_end).substr(body_start + body_marker.size())};
  std::from_chars(output.data() + body_end + code_marker.size(), output.data() + output.size(),
                  reply.code);
  reply.status = get_http_status(reply);
  return reply;
}

}  // namespace

HttpRequest AdminClient::make_http_request(NodeId node, const std::string& path) {
  const ClusterFile& file = session_.get_file();
  const std::string default_url = "http://{address}" + get_default_url_suffix(file.admin);
  std::string url = expand_url(file.admin_url.empty() ? default_url : file.admin_url,
                               session_.get_variables(node), file);
  if (url.ends_with('/')) url.pop_back();
  HttpRequest request{.url = url + path,
                      .user = file.admin_credentials.user,
                      .password = file.admin_credentials.password,
                      .tls = file.admin_tls};
  // curl is not used with a password, which would be visible on its command line.
  if (file.admin_url.empty() && !file.exec.empty() && request.password.empty()) {
    request.transport = [this, node](const HttpRequest& sent,
                                     const HttpClient::HttpReplyHandler& handler) {
      send_to_default_url(node, sent, handler);
    };
  }
  return request;
}

// By default, ScyllaDB's REST API and Jolokia listen only on the node's loopback interface.
void AdminClient::send_to_default_url(NodeId node, HttpRequest request,
                                      const HttpClient::HttpReplyHandler& handler) {
  request.transport = nullptr;
  http_.send_request(request, [=, this](const HttpReply& reply) {
    if (reply.was_sent) {
      handler(reply);
    } else {
      send_from_node(node, request, handler);
    }
  });
}

void AdminClient::send_from_node(NodeId node, const HttpRequest& request,
                                 const HttpClient::HttpReplyHandler& handler) {
  std::vector<std::string> curl{"curl",         "--silent",
                                "--show-error", "--globoff",
                                "--noproxy",    "*",
                                "--max-time",   std::to_string(request.timeout / 1s),
                                "--write-out",  fmt::format("{}%{{http_code}}", code_marker)};
  if (request.is_post) {
    curl.insert(curl.end(),
                {"--header", "Content-Type: application/json", "--data-binary", request.body});
  }
  if (!request.method.empty()) curl.insert(curl.end(), {"--request", request.method});
  const std::size_t authority_end = request.url.find('/', std::string_view("http://").size());
  curl.push_back("http://localhost" + request.url.substr(request.url.rfind(':', authority_end)));
  const HostCommand command{fmt::format("printf {}; {}", body_marker, format_command_line(curl))};
  shell_.capture_output(node, "curl on the node", command,
                        [handler](const Status& status, const std::string& output) {
                          handler(status.is_ok() ? parse_curl_output(output) : HttpReply{status});
                        });
}

// JMX has getParentRepairStatus from 4.0.
bool AdminClient::is_repair_status_missing() const {
  return cluster_.file.admin == AdminInterface::jolokia && cluster_.get_major_version() < 4;
}

std::optional<HostCommand> AdminClient::make_host_command(
    NodeId node, const server::AdminRequest& request) const {
  const ClusterFile& file = session_.get_file();
  TemplateVariables variables = session_.get_variables(node);
  variables.insert({{"keyspace", request.keyspace}, {"tables", join_text(request.tables, " ")}});
  const bool repairs_with_nodetool = is_repair_status_missing() && !file.exec.empty();
  return FaultScripts(file, std::move(variables))
      .make_admin_command(request.operation, file.admin == AdminInterface::nodetool ||
                                                 (request.operation == AdminOperation::repair &&
                                                  repairs_with_nodetool));
}

HttpRequest AdminClient::make_rest_request(NodeId node, const server::AdminRequest& request) {
  const bool is_scylla = session_.get_file().admin == AdminInterface::scylla;
  HttpRequest call = make_http_request(
      node, is_scylla ? make_scylla_path(request) : make_management_api_path(request.operation));
  call.is_post = true;
  call.timeout = admin_timeout;
  if (is_scylla) return call;
  json body{{"keyspace_name", request.keyspace}, {"tables", request.tables}};
  if (request.operation == AdminOperation::repair) body["full"] = true;
  if (request.operation == AdminOperation::flush || request.operation == AdminOperation::cleanup)
    body["jobs"] = 1;
  call.body = body.dump();
  return call;
}

void AdminClient::check_reachable(NodeId node, const StatusCallback& done) {
  const ClusterFile& file = session_.get_file();
  if (file.admin == AdminInterface::nodetool) {
    const auto has_command = [&](const char* key) { return file.commands.contains(key); };
    if (std::ranges::all_of(std::array{"flush", "compact", "repair"}, has_command))
      return post_completion(session_.get_loop(), done);
    const FaultScripts scripts(file, session_.get_variables(node));
    return shell_.run_commands(node, "nodetool", {scripts.make_nodetool_command({"version"})},
                               done);
  }
  const HttpRequest request = make_http_request(node, get_health_check_path(file.admin));
  http_.send_request(request, [done, url = request.url](const HttpReply& reply) {
    if (reply.status.is_ok()) return done({});
    const char* const advice =
        reply.was_sent ? ""
                       : " (if it listens only on the node's loopback interface, set `exec`, or "
                         "`admin_url` to a forwarded port)";
    done(Status::make_failure(fmt::format("{}: {}{}", url, reply.status.get_message(), advice)));
  });
}

void AdminClient::run_operation(NodeId node, const server::AdminRequest& request,
                                const StatusCallback& done) {
  if (const auto host_command = make_host_command(node, request)) {
    return shell_.run_commands(node, std::string(get_name(request.operation)), {*host_command},
                               done);
  }
  if (request.operation == AdminOperation::repair && is_repair_status_missing()) {
    return post_completion(
        session_.get_loop(), done,
        Status::make_failure("Jolokia cannot report the end of a repair before Cassandra 4.0: "
                             "set `exec` for nodetool, or the key `repair`"));
  }
  if (session_.get_file().admin == AdminInterface::jolokia) {
    return cassandra::JolokiaClient(session_.get_loop(), http_, make_http_request(node, "/"))
        .run_admin_request(request, done);
  }
  if (request.operation == AdminOperation::replay_batchlog) {
    return post_completion(session_.get_loop(), done,
                           Status::make_failure("this admin API cannot replay the batchlog"));
  }
  http_.send_request(
      make_rest_request(node, request),
      [this, node, admin_operation = request.operation, done](const HttpReply& reply) {
        if (!reply.status.is_ok() || admin_operation != AdminOperation::repair)
          return done(reply.status);
        wait_for_repair(node, parse_bare_value(reply.body), done);
      });
}

void AdminClient::wait_for_repair(NodeId node, const std::string& id, const StatusCallback& done) {
  // Both REST APIs return 0 if there is nothing to repair.
  if (id == "0" || id == "repair-0") return done({});
  const bool is_scylla = session_.get_file().admin == AdminInterface::scylla;
  HttpRequest request = make_http_request(
      node,
      (is_scylla ? "/storage_service/repair_status?id=" : "/api/v0/ops/executor/job?job_id=") + id);
  request.timeout = admin_timeout;
  const auto attempt = [=, this](const StatusCallback& on_complete, const RetryCallback& retry) {
    http_.send_request(request, [=](const HttpReply& reply) {
      if (!reply.status.is_ok()) return on_complete(reply.status);
      json body = json::parse(reply.body, nullptr, false);
      const json state = body.is_object() ? body["status"] : body;
      if (const auto error = find_job_error(body)) {
        return on_complete(Status::make_failure("the repair failed: " + *error));
      }
      if (state == "SUCCESSFUL" || state == "COMPLETED") return on_complete({});
      if (state == "RUNNING" || state == "WAITING") return retry("the repair is still running");
      on_complete(Status::make_failure("the repair failed: " + reply.body.substr(0, 300)));
    });
  };
  poll_until(session_.get_loop(), 250ms, admin_timeout, attempt, done);
}

void AdminClient::clear_snapshots(NodeId node, const std::string& keyspace,
                                  const std::string& table, const StatusCallback& done) {
  const ClusterFile& file = session_.get_file();
  const bool is_unsupported = (!table.empty() && file.admin != AdminInterface::scylla) ||
                              (file.admin == AdminInterface::nodetool && file.exec.empty());
  if (is_unsupported) return post_completion(session_.get_loop(), done);
  if (file.admin == AdminInterface::nodetool) {
    std::vector<std::string> arguments{"clearsnapshot", "--", keyspace};
    // Cassandra 3 and ScyllaDB, which reports version 3, have no --all.
    if (cluster_.get_major_version() >= 4) arguments.insert(arguments.begin() + 1, "--all");
    const FaultScripts scripts(file, session_.get_variables(node));
    return shell_.run_commands(node, "clearsnapshot", {scripts.make_nodetool_command(arguments)},
                               done);
  }
  HttpRequest request;
  if (file.admin == AdminInterface::jolokia) {
    request = make_http_request(node, "/");
    request.is_post = true;
    request.body = json{{"type", "exec"},
                        {"mbean", "org.apache.cassandra.db:type=StorageService"},
                        {"operation", "clearSnapshot(java.lang.String,[Ljava.lang.String;)"},
                        {"arguments", json::array({"", json::array({keyspace})})}}
                       .dump();
  } else if (file.admin == AdminInterface::scylla) {
    request = make_http_request(
        node, fmt::format("/storage_service/snapshots?kn={}&cf={}", keyspace, table));
    request.method = "DELETE";
  } else {
    request =
        make_http_request(node, "/api/v0/ops/node/snapshots?snapshotNames=&keyspaces=" + keyspace);
    request.method = "DELETE";
  }
  http_.send_request(request, [done](const HttpReply& reply) {
    // Jolokia reports an exception with the HTTP status 200.
    const std::string error = parse_json_error(reply.body, "");
    done(error.empty() ? reply.status : Status::make_failure(error));
  });
}

void AdminClient::wait_for_hint_sync_point(NodeId node, const StatusCallback& done) {
  if (session_.get_file().admin != AdminInterface::scylla) {
    return post_completion(
        session_.get_loop(), done,
        Status::make_failure("ScyllaDB shows its hints only with admin = \"scylla\""));
  }
  HttpRequest create = make_http_request(node, "/hinted_handoff/sync_point");
  create.is_post = true;
  http_.send_request(create, [this, node, done](const HttpReply& created) {
    if (!created.status.is_ok()) return done(created.status);
    std::string id(trim_whitespace(created.body));
    std::erase(id, '"');
    HttpRequest wait = make_http_request(
        node, "/hinted_handoff/sync_point?timeout=90&id=" + encode_url_component(id));
    wait.timeout = 100s;
    http_.send_request(wait, [done](const HttpReply& reply) {
      if (!reply.status.is_ok() || parse_bare_value(reply.body) == "DONE")
        return done(reply.status);
      done(Status::make_failure("hints were still pending after 90s"));
    });
  });
}

std::string AdminClient::describe_operation(NodeId node, const server::AdminRequest& request) {
  if (const auto host_command = make_host_command(node, request)) return host_command->to_string();
  if (session_.get_file().admin == AdminInterface::jolokia) {
    return fmt::format("POST {} ({} of {}: {})", make_http_request(node, "/").url,
                       get_name(request.operation), request.keyspace,
                       join_text(request.tables, " "));
  }
  const HttpRequest call = make_rest_request(node, request);
  return fmt::format("POST {} {}", call.url, call.body);
}

}  // namespace faultline::existing
