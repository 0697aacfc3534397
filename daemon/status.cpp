#include "daemon/status.h"

#include <fmt/core.h>

#include "base/text.h"
#include "cluster/existing/cluster_context.h"
#include "reports/text_table.h"
#include "runtime/endpoint.h"
#include "runtime/wait.h"

namespace faultline {
namespace {

using existing::ConnectionPool;
using existing::get_rows;
using existing::ResultRow;

std::string format_clock_reading(const existing::ClockReading& clock) {
  if (abs(clock.offset) <= clock.error)
    return "within " + format_duration(abs(clock.offset) + clock.error);
  return format_duration(abs(clock.offset)) + (clock.offset > 0s ? " ahead" : " behind");
}

std::string describe_pending_hints(ConnectionPool& session, NodeId node) {
  const cql::Response hints =
      session.query_node_sync(node, "SELECT files FROM system_views.pending_hints");
  if (hints.error) return "unknown";
  std::uint64_t file_count = 0;
  for (const ResultRow& row : get_rows(hints)) file_count += row.get_integer("files");
  return file_count == 0 ? "none" : format_count(file_count, "file");
}

// A table whose tombstones can be purged before a repair has spread them may resurrect data.
std::string describe_repair_history(ConnectionPool& session, NodeId node) {
  TableRows rows{{"table", "gc_grace", "last repair", ""}};
  const cql::Response tables = session.query_node_sync(
      node, "SELECT keyspace_name, table_name, gc_grace_seconds FROM system_schema.tables");
  for (const ResultRow& table : get_rows(tables)) {
    const std::string keyspace = table.get_text("keyspace_name");
    const std::string name = table.get_text("table_name");
    if (keyspace == "system" || keyspace.starts_with("system_") ||
        keyspace.starts_with("faultline_") || name.starts_with("faultline_"))
      continue;
    const cql::Response history = session.query_node_sync(
        node, fmt::format("SELECT status, finished_at FROM system_distributed.repair_history WHERE "
                          "keyspace_name = {} "
                          "AND columnfamily_name = {} ORDER BY id DESC LIMIT 1000",
                          existing::quote_cql_string(keyspace), existing::quote_cql_string(name)));
    if (history.error)
      return fmt::format("\nCannot read the repair history: {}\n", history.error->message);
    std::int64_t latest = 0;
    for (const ResultRow& repair : get_rows(history)) {
      if (repair.get_text("status") == "SUCCESS")
        latest = std::max(latest, repair.get_integer("finished_at"));
    }
    const Duration grace = std::chrono::seconds(table.get_integer("gc_grace_seconds"));
    const Duration age =
        std::chrono::microseconds(session.get_loop().get_wall_clock() - latest * 1000);
    rows.push_back({keyspace + '.' + name, format_duration(grace),
                    latest == 0 ? "none recorded" : format_duration(age) + " ago",
                    latest != 0 && age > grace ? "overdue" : ""});
  }
  return rows.size() == 1 ? "" : '\n' + format_table(rows, "l");
}

std::string describe_recovery_table(existing::ClusterContext& context) {
  std::string text;
  try {
    const existing::RecoveryTable::RecoveryState contents = context.recovery_table.read_state();
    if (contents.holder) text += fmt::format("Locked by {}.\n", *contents.holder);
    for (const existing::NodeFault& fault : context.get_recorded_faults(contents)) {
      text += fmt::format("Recorded fault: {} of {}.\n", fault.type->name,
                          context.session.describe_node(fault.node));
    }
  } catch (const HarnessError& error) {
    text = fmt::format("Cannot read the lock and the recorded faults: {}\n", error.what());
  }
  return text;
}

}  // namespace

ClusterStatus get_cluster_status(const existing::DiscoveredCluster& cluster) {
  existing::ClusterContext context(cluster, cluster.members);
  ConnectionPool& session = context.session;
  TableRows rows{{"node", "address", "datacenter", "rack", "state", "clock", "hints", "host ID"}};
  std::optional<NodeId> reachable_node;
  for (const NodeId node : session.get_node_ids()) {
    const existing::ClusterMember& member = cluster.members[node];
    const bool is_up = wait_for_callback(session.get_loop(), [&](const StatusCallback& done) {
                         session.probe_node(node, [done](const Status& status, const std::string&) {
                           done(status);
                         });
                       }).is_ok();
    const auto clock = is_up ? existing::read_clock(session, node) : std::nullopt;
    rows.push_back({format_node_name(node), format_endpoint(member.cql), member.node_info.dc,
                    member.node_info.rack, is_up ? "up" : "unreachable",
                    clock ? format_clock_reading(*clock) : "",
                    is_up ? describe_pending_hints(session, node) : "", member.host_id});
    if (is_up) reachable_node = node;
  }
  const Status health = wait_for_callback(session.get_loop(), [&](const StatusCallback& done) {
    session.check_all_nodes_respond(done);
  });
  const char* product = "Cassandra";
  if (cluster.is_bundled) product = "the bundled server, as Cassandra";
  if (cluster.is_scylla) product = "ScyllaDB, as Cassandra";
  std::string text = fmt::format("{}: {} {}\n\n{}", cluster.name, product, cluster.version,
                                 format_table(rows, "l"));
  if (reachable_node) text += describe_repair_history(session, *reachable_node);
  text +=
      '\n' + describe_recovery_table(context) +
      (health.is_ok() ? "All nodes are reachable.\n" : "Unhealthy: " + health.get_message() + '\n');
  return {health.is_ok(), text};
}

}  // namespace faultline
