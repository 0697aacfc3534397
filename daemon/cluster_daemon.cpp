#include "daemon/cluster_daemon.h"

#include <deque>

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <sys/stat.h>

#include "base/files.h"
#include "base/interrupt.h"
#include "base/names.h"
#include "base/text.h"
#include "cluster/convergence.h"
#include "cluster/default_settings.h"
#include "cluster/local/target.h"
#include "config/toml_file.h"
#include "daemon/step.h"
#include "platform/http_client.h"
#include "platform/http_server.h"
#include "platform/secret.h"
#include "runner/cluster_session.h"
#include "runtime/wait.h"
#include "scenario_engine/script/requirements.h"
#include "topology/layout.h"

namespace faultline {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using StringList = std::vector<std::string>;

constexpr std::uint16_t daemon_port = 9181;

TomlValue make_toml_list(const StringList& items) {
  TomlValue list = TomlValue::make_list({});
  for (const std::string& item : items) list.items.push_back(TomlValue::make_text(item));
  return list;
}

// The host commands in the file call back into this daemon, so that runs use the same code path as
// on any existing cluster.
std::string format_cluster_file(const ClusterConfig& config, Target& target, const fs::path& path,
                                const std::string& url) {
  TomlValue file;
  file.add_member("format", TomlValue::make_integer(toml_format_version));
  StringList contacts;
  for (const NodeId node : list_all_nodes(target.get_layout()))
    contacts.push_back(target.get_endpoint(node).address);
  file.add_member("contact", make_toml_list(contacts));
  const auto get_setting = [&](const std::string& key, const std::string& default_value) {
    return TomlValue::make_text(config.settings.contains(key) ? config.settings.at(key)
                                                              : default_value);
  };
  file.add_member("cluster_name", get_setting("cluster_name", "faultline"));
  TomlValue settings;
  settings.add_member(
      "commitlog_sync",
      TomlValue::make_text(
          add_defaults(config.settings, DefaultsProfile::stock).at("commitlog_sync")));
  if (config.settings.contains("commitlog_sync_period"))
    settings.add_member("commitlog_sync_period", get_setting("commitlog_sync_period", ""));
  file.add_member("set", settings);
  file.add_member("keeper", TomlValue::make_text(url));
  StringList allowed{"partition", "kill", "pause", "admin", "quorum-loss"};
  if (get_target_profile(config).capabilities.contains(Capability::clock))
    allowed.emplace_back("clock");
  file.add_member("allow", make_toml_list(allowed));
  const auto add_command = [&](const std::string& key, const std::string& operand) {
    StringList arguments{get_faultline_executable(), "cluster", "act",
                         fs::absolute(path),         key,       "{address}"};
    if (!operand.empty()) arguments.push_back(operand);
    file.add_member(key, make_toml_list(arguments));
  };
  add_command("partition", "to={peers}");
  for (const char* key : {"heal", "kill", "start", "pause", "resume", "wait_for_replay"})
    add_command(key, "");
  add_command("clock", "by={offset}");
  for (const char* key : {"flush", "compact", "repair"}) add_command(key, "keyspace={keyspace}");
  return "# Written by `faultline cluster up`, and removed by `faultline cluster down`.\n" +
         format_toml_document(file);
}

void send_response(const IncomingHttpRequest& call, bool ok, const std::string& text) {
  call.respond_json(
      200, json{{"ok", ok}, {"text", text}}.dump(-1, ' ', false, json::error_handler_t::replace));
}

class ClusterDaemon {
 public:
  ClusterDaemon(const ClusterConfig& config, Target& target) : config_(config), target_(target) {}

  // Queues `do` and `heal`, which may take minutes. Executes the other commands immediately.
  void handle_request(const IncomingHttpRequest& call) {
    const json body = json::parse(call.body, nullptr, false);
    if (!body.is_array() || body.empty() || !std::ranges::all_of(body, &json::is_string)) {
      throw InputError("the request body must be a non-empty JSON array of strings");
    }
    StringList command = body;
    command.resize(std::max<std::size_t>(command.size(), 4));
    if (command[0] == "down") {
      send_response(call, true, "");
      throw InterruptedError();
    }
    if (command[0] == "faults") return send_response(call, true, format_active_faults());
    if (command[0] == "act")
      return run_host_command(command, [call](const Status& status) {
        send_response(call, status.is_ok(), status.get_message());
      });
    pending_requests_.emplace_back(call, std::move(command));
  }

  [[noreturn]] void serve_requests() {
    for (;; pending_requests_.pop_front()) {
      target_.get_loop().run_until([this] { return !pending_requests_.empty(); });
      const auto& [call, command] = pending_requests_.front();
      try {
        const auto [ok, text] =
            command[0] == "heal" ? heal_faults() : run_step(command[2], command[1]);
        send_response(call, ok, text);
      } catch (const InputError& error) {
        call.respond_json(400, serialize_error(error.what()));
      }
    }
  }

 private:
  std::pair<bool, std::string> run_step(const std::string& toml, const std::string& keyspace) {
    const scenario::Step parsed = parse_step(toml, target_.get_layout());
    scenario::check_steps({parsed}, config_, "do");
    return execute_single_step(executor_, parsed, keyspace);
  }

  std::pair<bool, std::string> heal_faults() {
    const Status status = wait_for_callback(
        target_.get_loop(), [&](const StatusCallback& done) { injector_.heal_all(done); });
    if (!status.is_ok()) return {false, status.get_message()};
    // Also waits for the restarted nodes to receive the schema.
    return execute_single_step(executor_, {.type = scenario::StepType::settle}, "");
  }

  std::string format_active_faults() {
    StringList lines;
    for (const NodeId node : list_all_nodes(target_.get_layout())) {
      if (!target_.is_running(node) && !target_.get_layout()[node].tokens.empty())
        lines.push_back(format_node_name(node) + " is dead");
    }
    for (const LinkRule& rule : injector_.get_link_rules())
      lines.push_back(describe_link_rule(rule));
    return join_text(lines, "\n");
  }

  NodeId find_node_by_address(const std::string& address) const {
    for (const NodeId node : list_all_nodes(target_.get_layout())) {
      if (target_.get_internode_address(node) == address) return node;
    }
    throw InputError("no node has the address " + address);
  }

  // Returns the operation for the host command `verb` on `node`.
  FaultOperation parse_host_operation(const std::string& verb, NodeId node,
                                      const std::string& operand) const {
    if (verb == "kill") return ProcessOperation{ProcessAction::kill, {node}};
    if (verb == "start") return ProcessOperation{ProcessAction::start, {node}};
    if (verb == "pause") return ProcessOperation{ProcessAction::pause, {node}};
    if (verb == "resume") return ProcessOperation{ProcessAction::resume, {node}};
    if (verb == "clock") return ClockOperation{{node}, parse_duration(operand)};
    if (verb != "partition" && verb != "heal") {
      return MaintenanceOperation{.command = find_by_name(admin_operations, "verb", verb).operation,
                                  .nodes = {node},
                                  .keyspace = operand};
    }
    const std::string name = "host-" + format_node_name(node);
    LinkRule rule{.from = {node}};
    for (const std::string& peer : split_text(operand, ' '))
      rule.to.push_back(find_node_by_address(peer));
    if (rule.to.empty()) return HealOperation{name};
    return LinkOperation{{rule}, name};
  }

  // Like a command on a real host, does not wait for the other nodes to detect the change.
  void run_host_command(const StringList& command, const StatusCallback& done) {
    const std::string& verb = command[1];
    const NodeId node = find_node_by_address(command[2]);
    if (verb == "wait_for_replay") return wait_for_pending_replay(target_, 90s, done);
    const std::string operand = command[3].substr(command[3].find('=') + 1);
    injector_.apply_operation(parse_host_operation(verb, node, operand), done);
  }

  const ClusterConfig& config_;
  Target& target_;
  FaultInjector injector_{target_};
  scenario::StepExecutor executor_{injector_, "", false};
  std::deque<std::pair<IncomingHttpRequest, StringList>> pending_requests_;
};

void serve_until_stopped(const ClusterConfig& config, const fs::path& file,
                         const fs::path& log_directory) {
  ClusterSession session(config);
  session.start_cluster(log_directory);
  Target& target = session.get_target();
  ClusterDaemon cluster_daemon(config, target);
  // Any user who can read the cluster file may send commands.
  const std::string path = '/' + generate_secret();
  const Endpoint endpoint{target.get_endpoint(0).address, daemon_port};
  const auto server = serve_http(target.get_loop(), endpoint, [&](const IncomingHttpRequest& call) {
    if (call.path == path) {
      cluster_daemon.handle_request(call);
    } else {
      call.respond_json(404, serialize_error("no such cluster"));
    }
  });
  const mode_t mask = umask(0077);
  write_file(file, format_cluster_file(
                       config, target, file,
                       fmt::format("http://{}:{}{}", endpoint.address, endpoint.port, path)));
  umask(mask);
  // Exits if the cluster file is deleted, since `cluster down` needs it to find the daemon.
  const Task watch_file = [&] {
    if (!fs::exists(file)) throw InterruptedError();
    target.get_loop().schedule_task(1s, watch_file);
  };
  try {
    watch_file();
    cluster_daemon.serve_requests();
  } catch (const InterruptedError&) {
    clear_interrupt();
  }
}

}  // namespace

void run_cluster_daemon(const ClusterConfig& config, const fs::path& file,
                        const fs::path& log_directory) {
  serve_until_stopped(config, file, log_directory);
  fs::remove(file);
}

DaemonResponse send_daemon_command(const std::string& url,
                                   const std::vector<std::string>& command) {
  const HttpReply reply =
      send_http_request({.url = url,
                         .is_post = true,
                         .body = json(command).dump(-1, ' ', false, json::error_handler_t::replace),
                         .timeout = 0s});
  if (reply.code == 400) throw InputError(parse_json_error(reply.body, reply.status.get_message()));
  const json body = json::parse(reply.body, nullptr, false);
  if (!reply.status.is_ok() || !body.is_object()) return {};
  return {true, body.value("ok", false), body.value("text", "")};
}

}  // namespace faultline
