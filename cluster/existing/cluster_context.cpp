#include "cluster/existing/cluster_context.h"

#include <random>

#include <fmt/core.h>

#include "base/progress.h"
#include "cluster/existing/table_cleanup.h"
#include "runtime/async.h"
#include "runtime/wait.h"

namespace faultline::existing {
namespace {

constexpr std::string_view run_prefix = "faultline_";
constexpr std::size_t run_digit_count = 8;

// Other roles can write to the recovery table, so an entry must never cause user data to be
// dropped.
bool is_run_name(std::string_view name) {
  return name.size() == run_prefix.size() + run_digit_count && name.starts_with(run_prefix) &&
         name.find_first_not_of("0123456789abcdef", run_prefix.size()) == std::string::npos;
}

void throw_if_failed(const Status& status) {
  if (!status.is_ok()) throw HarnessError(status.get_message());
}

// Throws ClusterNotReadyError if the lock is renewed, which shows that its holder is alive.
void reject_if_lock_renewed(ClusterContext& context, const RecoveryTable::RecoveryState& before) {
  print_to_stderr(fmt::format(
      "The cluster is locked by {}; checking whether the lock is still renewed", *before.holder));
  for (Duration elapsed = 0s; elapsed < 3 * RecoveryTable::renewal_period; elapsed += 1s) {
    sleep_for(context.session.get_loop(), 1s);
    const RecoveryTable::RecoveryState current = context.recovery_table.read_state();
    if (!current.holder) return;
    if (current.renewal_time == before.renewal_time) continue;
    throw ClusterNotReadyError(
        Reason::locked,
        fmt::format("{} is still running, and heals the cluster when it is stopped.",
                    *current.holder));
  }
}

}  // namespace

void ClusterContext::list_run_tables(
    const std::string& run_name, bool is_view,
    const std::function<void(const Status&, const std::vector<std::string>&)>& handler) {
  const bool is_shared = !cluster.file.keyspace.empty();
  const std::string query = fmt::format(
      "SELECT {0}_name AS name FROM system_schema.{0}s WHERE keyspace_name = {1}",
      is_view ? "view" : "table", quote_cql_string(is_shared ? cluster.file.keyspace : run_name));
  session.query_any_node(query, ConsistencyLevel::one, [=](const cql::Response& response) {
    std::vector<std::string> names;
    for (const ResultRow& row : get_rows(response)) {
      if (!is_shared || row.get_text("name").starts_with(run_name + '_'))
        names.push_back(row.get_text("name"));
    }
    handler(get_response_status(response), names);
  });
}

void ClusterContext::wait_until_started(NodeId node, const StatusCallback& done) {
  const auto probe_node = [this, node](const StatusCallback& on_complete) {
    session.refresh_addresses();
    session.probe_node(
        node, [on_complete](const Status& status, const std::string&) { on_complete(status); });
  };
  const auto on_result = [this, node, done](const Status& status) {
    if (status.is_ok()) {
      // If this fails, the final cleanup removes the entry.
      return recovery_table.remove_entry(
          {std::string(kill_fault.name), session.get_members()[node].host_id},
          [done](const Status&) { done({}); });
    }
    const std::string command = FaultScripts(cluster.file, session.get_variables(node))
                                    .get_user_command("start")
                                    ->to_string();
    const bool starts_unit = command.find("systemctl") != std::string::npos &&
                             command.find("restart") == std::string::npos;
    done(Status::make_failure(fmt::format(
        "the start command `{}` succeeded, but {}{}", command, status.get_message(),
        starts_unit ? "; use `systemctl restart`, as the unit can stay active after a kill" : "")));
  };
  poll_until(session.get_loop(), 250ms, cluster.file.start_timeout,
             make_retrying_attempt(probe_node), on_result);
}

Status ClusterContext::wait_until_healthy(Duration timeout) {
  const auto check_health = [this](const StatusCallback& done) {
    session.refresh_addresses();
    recovery_table.check_health(done);
  };
  return wait_for_callback(session.get_loop(), [&](const StatusCallback& done) {
    poll_until(session.get_loop(), 500ms, timeout, make_retrying_attempt(check_health), done);
  });
}

Status ClusterContext::heal_faults(const std::vector<NodeFault>& faults) {
  const auto revert_fault = [this](const NodeFault& fault, const StatusCallback& done) {
    active_faults.revert_fault(fault, [this, fault, done](const Status& status) {
      if (!status.is_ok() || fault.type != &kill_fault) return done(status);
      wait_until_started(fault.node, done);
    });
  };
  const Status reverted = wait_for_callback(session.get_loop(), [&](const StatusCallback& done) {
    for_each_concurrently(session.get_loop(), faults, revert_fault, done);
  });
  if (!reverted.is_ok()) return reverted;
  return wait_until_healthy(faults.empty() ? std::min<Duration>(30s, cluster.file.start_timeout)
                                           : 5min);
}

void ClusterContext::clear_recovery_table() {
  for (const RecoveryTable::RecoveryEntry& entry : recovery_table.read_state().entries) {
    if (entry.kind == "tables" && is_run_name(entry.subject)) drop_run_tables(*this, entry.subject);
    throw_if_failed(wait_for_callback(session.get_loop(), [&](const StatusCallback& done) {
      recovery_table.remove_entry(entry, done);
    }));
  }
}

std::vector<NodeFault> ClusterContext::get_recorded_faults(
    const RecoveryTable::RecoveryState& contents) const {
  std::vector<NodeFault> faults;
  for (const FaultType* fault_type : fault_types) {
    if (!cluster.file.allowed_capabilities.contains(fault_type->capability)) continue;
    for (const RecoveryTable::RecoveryEntry& entry : contents.entries) {
      const auto member =
          std::ranges::find(session.get_members(), entry.subject, &ClusterMember::host_id);
      if (entry.kind != fault_type->name || member == session.get_members().end()) continue;
      faults.push_back({static_cast<NodeId>(member - session.get_members().begin()), fault_type});
    }
  }
  return faults;
}

std::string generate_run_name() {
  return fmt::format("{}{:0{}x}", run_prefix, std::random_device()(), run_digit_count);
}

std::vector<std::string> heal_cluster(const DiscoveredCluster& cluster) {
  ClusterContext context(cluster, cluster.members);
  if (!context.recovery_table.is_created()) return {};
  RecoveryTable::RecoveryState contents = context.recovery_table.read_state();
  if (contents.holder) {
    reject_if_lock_renewed(context, contents);
    contents = context.recovery_table.read_state();
  }

  std::vector<std::string> report;
  std::vector<NodeFault> faults = context.get_recorded_faults(contents);
  for (const NodeFault& fault : faults) {
    report.push_back(fmt::format("reverted the {} of {}", fault.type->name,
                                 context.session.describe_node(fault.node)));
  }
  // During a partition, the reachable replicas of the recovery table may lack its entries.
  if (cluster.file.allowed_capabilities.contains(Capability::partition)) {
    std::erase_if(faults, [](const NodeFault& fault) { return fault.type == &partition_fault; });
    for (const NodeId node : context.session.get_node_ids())
      faults.push_back({node, &partition_fault});
  }
  if (const Status healed = context.heal_faults(faults); !healed.is_ok()) {
    throw HarnessError("the cluster has not recovered: " + healed.get_message());
  }
  for (const RecoveryTable::RecoveryEntry& entry : contents.entries) {
    if (entry.kind == "tables") report.push_back("dropped the tables of " + entry.subject);
  }
  context.clear_recovery_table();
  if (contents.holder) {
    context.recovery_table.release_lock(*contents.holder);
    report.push_back("released the lock of " + *contents.holder);
  }
  return report;
}

}  // namespace faultline::existing
