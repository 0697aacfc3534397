#include "cli/cluster_command.h"

#include <thread>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/interrupt.h"
#include "base/names.h"
#include "base/progress.h"
#include "base/text.h"
#include "cluster/existing/cluster_lease.h"
#include "cluster/existing/target.h"
#include "cluster/local/target.h"
#include "daemon/cluster_daemon.h"
#include "daemon/status.h"
#include "daemon/step.h"
#include "platform/temporary_directory.h"
#include "runner/cluster_file.h"
#include "runner/cluster_session.h"
#include "runtime/endpoint.h"
#include "scenario_engine/script/verbs.h"
#include "topology/layout.h"
#include "workloads/table_options.h"

namespace faultline {
namespace {

namespace fs = std::filesystem;

constexpr std::array up_flag_names{"target", "topology", "set", "wan-rtt", "bug", "out"};

struct ClusterRequest {
  const Arguments& flags;
  fs::path file = "cluster.toml";
  std::vector<std::string> arguments;  // after the action and the file
};

void print_line(const std::string& text) {
  if (!text.empty())
    fmt::print("{}{}", escape_control_characters(text), text.ends_with('\n') ? "" : "\n");
}

existing::ClusterFile load_cluster_file(const ClusterRequest& request) {
  if (!fs::exists(request.file)) {
    throw InputError(fmt::format(
        "there is no {}: name a cluster file, or start a cluster with `faultline cluster up`",
        request.file.string()));
  }
  return read_cluster_file(request.file);
}

DaemonResponse send_command_or_throw(const existing::ClusterFile& file,
                                     const std::vector<std::string>& arguments) {
  DaemonResponse response = send_daemon_command(file.daemon_url, arguments);
  throw_if_interrupted();
  if (!response.is_reachable)
    throw HarnessError(fmt::format("the cluster of {} is no longer running", file.name));
  return response;
}

ClusterConfig parse_cluster_config(const Arguments& flags) {
  const SettingOverrides set =
      flags.parse_value("set", "", [&](auto) { return parse_set_flags(flags.get_values("set")); });
  if (!set.table.empty())
    flags.reject_flag("set",
                      set.table.begin()->first + " is a table option; set it in CREATE TABLE");
  ClusterConfig config{.target = flags.get_value("target", "local"),
                       .settings = set.node,
                       .bug = flags.get_value("bug")};
  const auto tokens = config.settings.extract("num_tokens");
  const auto count = flags.parse_value(
      "set", "", [&](auto) { return tokens ? parse_integer(tokens.mapped(), 1, 256) : 1; });
  config.layout = flags.parse_value("topology", "dc1:3",
                                    [&](auto text) { return parse_topology(text, count); });
  if (flags.has_flag("wan-rtt")) config.wan_rtt = flags.parse_value("wan-rtt", "", parse_duration);
  config.is_long_lived = true;
  if (config.wan_rtt < 0s) flags.reject_flag("wan-rtt", "expected a non-negative duration");
  if (get_target_profile(config).capabilities.contains(Capability::virtual_time)) {
    flags.reject_flag("target",
                      "a simulation has no sockets to connect to: use local or cassandra");
  }
  return config;
}

// Waits until the daemon has written the cluster file. Returns its exit code if it exits first.
std::optional<int> start_daemon(const ClusterRequest& request, const fs::path& log_directory) {
  std::vector<std::string> command{get_faultline_executable(), "cluster", "up", request.file,
                                   "--foreground"};
  for (const char* flag : up_flag_names) {
    for (const std::string& value : request.flags.get_values(flag))
      command.push_back(fmt::format("--{}={}", flag, value));
  }
  ChildProcess daemon_process(
      {.command = command, .log = log_directory / "keeper.log", .survives_parent = true});
  std::size_t printed_size = 0;
  for (bool is_running = true; is_running; std::this_thread::sleep_for(20ms)) {
    throw_if_interrupted();
    is_running = daemon_process.is_running();
    const std::string output = daemon_process.read_output();
    if (output.size() > printed_size && output.ends_with('\n')) {
      print_to_stderr(trim_whitespace(std::string_view(output).substr(printed_size)));
      printed_size = output.size();
    }
    show_progress(is_running ? "starting the cluster" : "");
    if (!is_running || !fs::exists(request.file)) continue;
    show_progress("");
    daemon_process.detach_process();
    return std::nullopt;
  }
  return daemon_process.get_exit_code();
}

int run_up_action(const ClusterRequest& request) {
  const ClusterConfig config = parse_cluster_config(request.flags);
  if (fs::exists(request.file)) {
    const std::string daemon_url = load_cluster_file(request).daemon_url;
    if (daemon_url.empty())
      throw InputError(request.file.string() +
                       " describes another cluster; specify a new file name");
    if (send_daemon_command(daemon_url, {"faults"}).is_reachable)
      throw InputError("the cluster of " + request.file.string() + " is already running");
    fs::remove(request.file);
  }
  const fs::path log_directory =
      fs::path(request.flags.get_value("out", "store")) / "clusters" / request.file.stem();
  make_directory(log_directory);
  if (request.flags.is_enabled("foreground")) {
    run_cluster_daemon(config, request.file, log_directory);
    return 0;
  }
  if (const auto code = start_daemon(request, log_directory)) return *code;
  const existing::ClusterFile file = load_cluster_file(request);
  for (const NodeId node : list_all_nodes(config.layout)) {
    print_line(fmt::format("{:4}{:20}{}/{}", format_node_name(node),
                           format_endpoint(file.contacts.at(node)), config.layout[node].dc,
                           config.layout[node].rack));
  }
  print_line(fmt::format(
      "\nLogs are in {0}. Next:\n  cqlsh {1}\n  faultline run --target {2}\n  "
      "faultline cluster do {2} kill n1\n  faultline cluster down {2}",
      log_directory.string(), file.contacts[0].address, quote_shell_argument(file.name)));
  return 0;
}

int run_down_action(const ClusterRequest& request) {
  const existing::ClusterFile file = load_cluster_file(request);
  if (file.daemon_url.empty())
    throw InputError(
        file.name +
        " describes an existing cluster; `cluster down` stops only one that `cluster up` started");
  // The daemon removes the file after its nodes have exited.
  constexpr int max_poll_count = 3000;
  for (int attempt = 0; attempt < max_poll_count && fs::exists(request.file); ++attempt) {
    if (attempt == 0 && !send_daemon_command(file.daemon_url, {"down"}).is_reachable) break;
    std::this_thread::sleep_for(10ms);
  }
  fs::remove(request.file);
  return 0;
}

int run_status_action(const ClusterRequest& request) {
  const existing::ClusterFile file = load_cluster_file(request);
  const std::string faults =
      file.daemon_url.empty() ? "" : send_command_or_throw(file, {"faults"}).text;
  if (!faults.empty()) print_line(faults + "\n\n");
  const ClusterStatus cluster_status = get_cluster_status(existing::discover_cluster(file));
  print_line(cluster_status.text);
  return cluster_status.is_healthy && faults.empty() ? 0 : 2;
}

int run_heal_action(const ClusterRequest& request) {
  const existing::ClusterFile file = load_cluster_file(request);
  if (!file.daemon_url.empty()) {
    const std::string faults = send_command_or_throw(file, {"faults"}).text;
    if (const DaemonResponse response = send_command_or_throw(file, {"heal"}); !response.ok)
      throw HarnessError(response.text);
    if (!faults.empty()) print_line("Reverted:\n" + faults);
  }
  for (const std::string& line : existing::heal_cluster(existing::discover_cluster(file)))
    print_line(line);
  print_line("No injected fault is active.");
  return 0;
}

int execute_on_existing_cluster(const ClusterRequest& request, const existing::ClusterFile& file,
                                const std::string& toml) {
  const auto cluster =
      std::make_shared<const existing::DiscoveredCluster>(existing::discover_cluster(file));
  ClusterConfig config{.target = file.name, .layout = cluster->get_layout()};
  const scenario::Step step = parse_step(toml, config.layout);
  if (scenario::find_operation<HealOperation>(step) != nullptr) return run_heal_action(request);
  const scenario::VerbSyntax& verb = scenario::get_verb(step);
  // These are the faults that an existing cluster reverts by itself after its deadline.
  constexpr std::array supported_capabilities{Capability::partition, Capability::kill,
                                              Capability::pause, Capability::clock};
  if (!verb.capability || !contains(supported_capabilities, *verb.capability)) {
    throw InputError(
        fmt::format("an existing cluster does not support {}; the supported verbs are partition, "
                    "kill, start, pause, resume, skew and heal",
                    verb.name));
  }
  if (!file.allowed_capabilities.contains(*verb.capability)) {
    throw InputError(fmt::format("{} does not allow {}", file.name, verb.name));
  }
  config.existing = std::make_shared<existing::LeaseRequest>(
      existing::LeaseRequest{cluster, "", cluster->get_default_replication()});
  ClusterSession session(config);
  session.start_cluster();
  scenario::StepExecutor executor(session.get_fault_injector(), "", false);
  const auto [ok, text] = execute_single_step(executor, step, "");
  print_line(text);
  if (ok && !is_process_step(step, ProcessAction::start) &&
      !is_process_step(step, ProcessAction::resume))
    print_line("The fault is reverted automatically in " + format_duration(file.deadline) + '.');
  return ok ? 0 : 1;
}

int run_do_action(const ClusterRequest& request) {
  const std::string toml = convert_arguments_to_step(request.arguments);
  const existing::ClusterFile file = load_cluster_file(request);
  if (file.daemon_url.empty()) return execute_on_existing_cluster(request, file, toml);
  const DaemonResponse response =
      send_command_or_throw(file, {"do", request.flags.get_value("keyspace"), toml});
  print_line(response.text);
  return response.ok ? 0 : 1;
}

// Implements the host commands in a cluster file that `cluster up` has written.
int run_act_action(const ClusterRequest& request) {
  std::vector<std::string> arguments = request.arguments;
  arguments.insert(arguments.begin(), "act");
  const DaemonResponse response = send_command_or_throw(load_cluster_file(request), arguments);
  print_line(response.text);
  return response.ok ? 0 : 1;
}

int run_cluster_command(const Arguments& arguments) {
  struct ClusterAction {
    std::string_view name;
    int (*run)(const ClusterRequest&);
  };
  static constexpr std::array actions{
      ClusterAction{"up", run_up_action}, ClusterAction{"down", run_down_action},
      ClusterAction{"status", run_status_action}, ClusterAction{"do", run_do_action},
      ClusterAction{"heal", run_heal_action}};
  if (arguments.positional.empty())
    throw InputError("expected an action: up, down, status, do or heal");
  const ClusterAction action = arguments.positional[0] == "act"
                                   ? ClusterAction{"act", run_act_action}
                                   : find_by_name(actions, "action", arguments.positional[0]);

  ClusterRequest request{
      .flags = arguments,
      .arguments = {arguments.positional.begin() + 1, arguments.positional.end()}};
  const bool is_target_a_file = is_cluster_file(arguments.get_value("target"));
  if (is_target_a_file) request.file = arguments.get_value("target");
  if (!request.arguments.empty() && is_cluster_file(request.arguments[0])) {
    request.file = request.arguments[0];
    request.arguments.erase(request.arguments.begin());
  }
  if (!request.arguments.empty() && action.run != run_do_action && action.run != run_act_action) {
    throw InputError(
        fmt::format("'{}' is not a cluster file, whose name ends in .toml", request.arguments[0]));
  }
  if (is_target_a_file && action.run == run_up_action)
    arguments.reject_flag("target", "up starts local or cassandra");
  for (const std::string& flag : arguments.get_flag_names()) {
    const std::string_view owner = flag == "keyspace" ? "do" : "up";
    if (owner != action.name && !(flag == "target" && is_target_a_file))
      arguments.reject_flag(flag, fmt::format("this flag applies only to `cluster {}`", owner));
  }
  try {
    return action.run(request);
  } catch (const ClusterNotReadyError& error) {
    print_to_stderr(error.what());
    return 2;
  }
}

}  // namespace

Command make_cluster_command() {
  return {
      .name = "cluster",
      .usage = "up|down|status|do|heal [FILE.toml] [VERB ...]",
      .summary = "Start a persistent local cluster, or inspect and heal an existing one",
      .flags = {{"target", "NAME",
                 "For up: local (the default), cassandra, cassandra:VERSION or cassandra:DIR"},
                {"topology", "DC:N,...", "For up: nodes by datacenter (default: dc1:3)"},
                {"set", "KEY=VALUE", "For up: a cassandra.yaml setting; may be repeated"},
                {"wan-rtt", "TIME", "For up: round-trip time between datacenters (default: 70ms)"},
                {"bug", "NAME", "For up: plants a bug in the bundled server"},
                {"out", "DIR", "For up: write logs to DIR/clusters (default: store)"},
                {"foreground", "", "For up: run in the foreground until Ctrl-C"},
                {"keyspace", "NAME", "For do: the keyspace of statements, flushes and repairs"}},
      .details =
          "The cluster file is cluster.toml unless another is named.\n\n"
          "  up      Starts nodes on loopback, and writes their cluster file\n"
          "  down    Stops them, and removes their data and that file\n"
          "  status  Shows nodes, clocks, hints, repairs and faults; exits 2 if unhealthy\n"
          "  do      Applies one verb of a scenario\n"
          "  heal    Reverts all faults, and cleans up after crashed runs\n\n"
          "Examples:\n"
          "  faultline cluster up --target cassandra --topology eu:3,us:3\n"
          "  faultline cluster do partition n1 n2,n3\n"
          "  faultline cluster do skew n2 by=-1.5s\n"
          "  faultline cluster do cql 'SELECT * FROM shop.orders' via=n1 at=one\n"
          "  faultline cluster heal staging.toml",
      .run = run_cluster_command};
}

}  // namespace faultline
