#include "cluster/existing/cluster_lease.h"

#include <climits>

#include <fmt/core.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/progress.h"
#include "base/text.h"
#include "runtime/wait.h"

namespace faultline::existing {
namespace {

std::string make_holder_name(const std::string& run_name) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), host.size() - 1);
  return fmt::format("{} (process {} on {})", run_name.empty() ? "cluster do" : run_name, getpid(),
                     host.data());
}

[[noreturn]] void throw_unhealthy(const Status& status) {
  throw ClusterNotReadyError(
      Reason::unhealthy,
      fmt::format("The cluster is unhealthy, and was not changed: {}.", status.get_message()));
}

}  // namespace

ClusterLease::ClusterLease(LeaseRequest lease_request, std::uint64_t seed)
    : request(std::move(lease_request)),
      context(*request.cluster, request.cluster->members, seed),
      holder_(make_holder_name(request.run_name)) {}

ClusterLease::~ClusterLease() {
  if (const Status status = release_lease(); !status.is_ok()) print_to_stderr(status.get_message());
}

Status ClusterLease::release_lease() try {
  if (!may_hold_lock_) return {};
  may_hold_lock_ = false;
  clear_interrupt();
  clean_up_cluster();
  return {};
} catch (const std::exception& error) {
  clear_interrupt();
  const ClusterFile& file = context.cluster.file;
  return Status::make_failure(fmt::format(
      "The cleanup did not finish: {}. Faults are reverted automatically within {}, and "
      "`faultline cluster heal {}` completes the cleanup.",
      error.what(), format_duration(file.deadline), quote_shell_argument(file.name)));
}

void ClusterLease::acquire_lease() {
  const bool is_run = !request.run_name.empty();
  reject_if_not_ready();
  check_prerequisites();
  if (!context.recovery_table.is_created()) {
    for (const std::string& statement : context.recovery_table.make_schema_statements())
      execute_schema_change(statement);
  }
  context.recovery_table.acquire_lock(holder_);
  may_hold_lock_ = true;
  renew_lock();
  if (!is_run) return;

  const std::vector<NodeFault> leftover_faults =
      context.get_recorded_faults(context.recovery_table.read_state());
  if (const Status health = leftover_faults.empty() ? context.wait_until_healthy(5s)
                                                    : context.heal_faults(leftover_faults);
      !health.is_ok()) {
    throw_unhealthy(health);
  }
  context.clear_recovery_table();
  has_started_run_ = true;
  const Status recorded =
      wait_for_callback(context.session.get_loop(), [&](const StatusCallback& done) {
        context.recovery_table.add_entry({"tables", request.run_name}, done);
      });
  if (!recorded.is_ok())
    throw HarnessError("cannot write to the recovery table: " + recorded.get_message());
  if (context.cluster.file.keyspace.empty())
    execute_schema_change(
        format_create_keyspace(context.cluster, request.run_name, request.replication));
  renew_faults();
}

void ClusterLease::reject_if_not_ready() {
  const auto check_nodes = [&] {
    const Status status = wait_for_callback(
        context.session.get_loop(),
        [&](const StatusCallback& done) { context.session.check_all_nodes_respond(done); });
    if (!status.is_ok()) throw_unhealthy(status);
  };
  // Checks the lock first, because another run's faults make the cluster appear unhealthy.
  std::optional<std::string> holder;
  try {
    holder = context.recovery_table.read_state().holder;
  } catch (const HarnessError&) {
    // The replicas of the recovery table may be down.
    check_nodes();
    throw;
  }
  if (holder) {
    throw ClusterNotReadyError(
        Reason::locked,
        fmt::format(
            "The cluster is locked by {}. If that process has exited, the lock expires soon, "
            "and `faultline cluster heal` releases it immediately.",
            *holder));
  }
  if (!request.run_name.empty() || !context.recovery_table.is_created()) check_nodes();
}

void ClusterLease::execute_schema_change(const std::string& statement) {
  const cql::Response response = context.session.execute_schema_change(statement);
  if (!response.error) return;
  const std::string message = fmt::format("`{}` failed: {}", statement, response.error->message);
  if (response.error->code != cql::ErrorCode::unauthorized) throw HarnessError(message);
  throw InputError(fmt::format(
      "{}. It needs `{}`{}", message, list_required_grants(context.cluster).at(0),
      context.cluster.file.keyspace.empty() ? ", or a `keyspace` in " + context.cluster.file.name
                                            : ""));
}

FaultScripts ClusterLease::make_sample_scripts(NodeId node) const {
  NodeIds peers = context.session.get_node_ids();
  std::erase(peers, node);
  TemplateVariables variables = context.session.get_variables(node);
  variables.insert({{"peers", format_peer_addresses(context.session.get_members(), node, peers)},
                    {"offset", "+1.5"}});
  return {context.cluster.file, std::move(variables)};
}

void ClusterLease::check_prerequisites() {
  const ClusterFile& file = context.cluster.file;
  if (file.allowed_capabilities.empty()) return;
  std::set<std::vector<std::string>> hosts;
  for (const NodeId node : context.session.get_node_ids()) {
    if (file.exec.empty() || hosts.insert(expand_exec_arguments(context.session, node)).second)
      continue;
    throw InputError(file.name +
                     ": exec is the same for two nodes; it needs a variable such as {address}");
  }
  // Under `cluster do`, nodes may be down, and a failing command is reported immediately.
  if (request.run_name.empty()) return;
  const auto check_node = [&](NodeId node, const StatusCallback& done) {
    HostCommands checks;
    for (const FaultType* fault_type : fault_types) {
      if (!file.allowed_capabilities.contains(fault_type->capability)) continue;
      std::ranges::copy(make_sample_scripts(node).make_check_commands(*fault_type),
                        std::back_inserter(checks));
    }
    const bool needs_admin = file.allowed_capabilities.contains(Capability::admin);
    context.shell.run_commands(node, "the prerequisite check", checks,
                               [=, this](const Status& status) {
                                 if (!status.is_ok() || !needs_admin) return done(status);
                                 context.admin.check_reachable(node, done);
                               });
  };
  show_progress("checking the prerequisites of the faults");
  const Status status = wait_for_callback(
      context.session.get_loop(),
      [&](const StatusCallback& done) { context.session.for_each_node(check_node, done); });
  show_progress("");
  if (!status.is_ok()) throw HarnessError(status.get_message());
}

void ClusterLease::renew_lock() {
  context.session.get_loop().schedule_task(RecoveryTable::renewal_period, [this] {
    context.session.refresh_addresses();
    context.recovery_table.renew_lock(holder_, [this] { renew_lock(); });
  });
}

void ClusterLease::renew_faults() {
  context.session.get_loop().schedule_task(context.cluster.file.deadline / 4, [this] {
    context.active_faults.renew_faults();
    renew_faults();
  });
}

// Uses a new event loop, because the run's loop may hold callbacks to destroyed objects.
void ClusterLease::clean_up_cluster() {
  context.shell.wait_for_running_commands();
  ClusterContext cleanup_context(context.cluster, context.session.get_members());
  if (has_started_run_) {
    const std::vector<NodeFault> faults = context.active_faults.list_faults();
    if (!faults.empty()) print_to_stderr("Healing the cluster");
    const Status healed = cleanup_context.heal_faults(faults);
    if (!healed.is_ok()) throw HarnessError(healed.get_message());
    // If the lock has expired, the recovery table may belong to another run.
    cleanup_context.recovery_table.acquire_lock(holder_);
    cleanup_context.clear_recovery_table();
  }
  cleanup_context.recovery_table.release_lock(holder_);
}

std::string ClusterLease::format_dry_run(const std::vector<std::string>& tables) {
  const ClusterFile& file = context.cluster.file;
  std::string text;
  const auto append_section = [&](const std::string& title, const std::vector<std::string>& lines) {
    if (!lines.empty()) text += fmt::format("{}\n  {}\n\n", title, join_text(lines, "\n  "));
  };
  if (!file.credentials.user.empty() || context.cluster.auth_replication) {
    append_section(
        "Grants needed (without SELECT, settings are assumed and replay cannot be observed):",
        list_required_grants(context.cluster));
  }
  std::vector<std::string> statements = context.recovery_table.make_schema_statements();
  if (file.keyspace.empty())
    statements.push_back(
        format_create_keyspace(context.cluster, request.run_name, request.replication));
  append_section("Before the run (the recovery table is kept afterwards):", statements);

  for (const NodeId node : context.session.get_node_ids()) {
    std::vector<std::string> lines;
    const auto append_commands = [&](std::string_view label, const HostCommands& commands) {
      for (const HostCommand& command : commands)
        lines.push_back(fmt::format("{}: {}", label, command.to_string()));
    };
    for (const FaultType* fault_type : fault_types) {
      if (!file.allowed_capabilities.contains(fault_type->capability)) continue;
      const FaultScripts scripts = make_sample_scripts(node);
      append_commands("test", scripts.make_check_commands(*fault_type));
      append_commands(fault_type->name, scripts.make_inject_commands(*fault_type));
      append_commands(fault_type->revert_key, scripts.make_revert_commands(*fault_type));
    }
    for (const auto verb :
         {AdminOperation::flush, AdminOperation::compact, AdminOperation::repair}) {
      if (!file.allowed_capabilities.contains(Capability::admin)) continue;
      lines.push_back(fmt::format(
          "{}: {}", get_name(verb),
          context.admin.describe_operation(
              node, {.operation = verb, .keyspace = request.get_keyspace(), .tables = tables})));
    }
    append_section(
        fmt::format("Commands for {}{}:", context.session.describe_node(node),
                    file.exec.empty() ? ""
                                      : ", through " + format_command_line(expand_exec_arguments(
                                                           context.session, node))),
        lines);
  }
  return text;
}

}  // namespace faultline::existing
