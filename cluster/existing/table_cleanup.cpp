#include "cluster/existing/table_cleanup.h"

#include <fmt/core.h>

#include "base/progress.h"
#include "runtime/wait.h"

namespace faultline::existing {
namespace {

std::vector<std::string> fetch_run_table_names(ClusterContext& context, const std::string& run_name,
                                               bool is_view) {
  return wait_for_callback<std::vector<std::string>>(
      context.session.get_loop(), [&](const auto& done) {
        context.list_run_tables(
            run_name, is_view, [done](const Status& status, const std::vector<std::string>& names) {
              if (!status.is_ok()) throw HarnessError(status.get_message());
              done(names);
            });
      });
}

// DROP KEYSPACE IF EXISTS needs the DROP permission even if the keyspace is missing, and the role
// gets that permission only by creating it.
bool has_keyspace(ClusterContext& context, const std::string& keyspace) {
  const auto response =
      wait_for_callback<cql::Response>(context.session.get_loop(), [&](const auto& handler) {
        context.session.query_any_node(
            "SELECT keyspace_name FROM system_schema.keyspaces WHERE keyspace_name = " +
                quote_cql_string(keyspace),
            ConsistencyLevel::one, handler);
      });
  if (response.error) throw HarnessError("cannot read the schema: " + response.error->message);
  return response.get_row_count() > 0;
}

void execute_drop(ClusterContext& context, const std::string& statement) {
  if (const auto error = context.session.execute_schema_change(statement).error) {
    throw HarnessError(fmt::format("`{}` failed: {}", statement, error->message));
  }
}

// Deletes only the automatic snapshots of the run's tables, and then directories that are empty.
// `run` has been validated, so the patterns match no other table.
HostCommand make_file_cleanup_command(const DiscoveredCluster& cluster,
                                      const std::string& run_name) {
  std::vector<std::string> roots(cluster.data_directories.begin(), cluster.data_directories.end());
  if (roots.empty()) roots = {"/var/lib/cassandra/data", "/var/lib/scylla/data"};
  const std::string& keyspace = cluster.file.keyspace;
  const std::string pattern =
      keyspace.empty() ? run_name : quote_shell_argument(keyspace) + '/' + run_name + "_*";
  const char* const tables = keyspace.empty() ? "/*" : "";
  return {
      fmt::format(R"(for root in {0}; do for path in "$root"/{1}; do [ -d "$path" ] || continue; )"
                  R"(rm -rf "$path"{2}/snapshots/dropped-* "$path"{2}/snapshots/pre-drop-* && )"
                  R"(find "$path" -depth -type d -empty -delete || exit; done; done)",
                  format_command_line(roots), pattern, tables)};
}

// Runs `task` for one node at a time, as several may share a file system.
void clean_each_node(ClusterContext& context,
                     const std::function<void(NodeId, const StatusCallback&)>& task) {
  for (const NodeId node : context.session.get_node_ids()) {
    const Status status = wait_for_callback(context.session.get_loop(),
                                            [&](const StatusCallback& done) { task(node, done); });
    if (!status.is_ok())
      print_to_stderr("Files of the dropped tables remain: " + status.get_message());
  }
}

}  // namespace

void drop_run_tables(ClusterContext& context, const std::string& run_name) {
  const DiscoveredCluster& cluster = context.cluster;
  const bool is_own_keyspace = cluster.file.keyspace.empty();
  const std::string& keyspace = is_own_keyspace ? run_name : cluster.file.keyspace;
  if (is_own_keyspace && !has_keyspace(context, run_name)) return;

  bool may_have_snapshots = cluster.get_major_version() < 5;
  std::vector<std::string> dropped_tables;
  for (const bool is_view : {true, false}) {
    const char* const kind = is_view ? "MATERIALIZED VIEW" : "TABLE";
    for (const std::string& name : fetch_run_table_names(context, run_name, is_view)) {
      const std::string table = quote_string(keyspace, '"') + '.' + quote_string(name, '"');
      if (cluster.get_major_version() >= 5) {
        const std::string statement =
            fmt::format("ALTER {} {} WITH allow_auto_snapshot = false", kind, table);
        if (context.session.execute_schema_change(statement).error) may_have_snapshots = true;
      }
      if (is_own_keyspace) continue;
      execute_drop(context, fmt::format("DROP {} IF EXISTS {}", kind, table));
      dropped_tables.push_back(name);
    }
  }
  if (is_own_keyspace) {
    execute_drop(context, "DROP KEYSPACE IF EXISTS " + run_name);
    dropped_tables = {""};  // all tables of the keyspace
  }

  if (may_have_snapshots && cluster.file.allowed_capabilities.contains(Capability::admin)) {
    for (const std::string& table : dropped_tables) {
      clean_each_node(context, [&](NodeId node, const StatusCallback& done) {
        context.admin.clear_snapshots(node, keyspace, table, done);
      });
    }
  }
  if (cluster.file.exec.empty() || cluster.file.allowed_capabilities.empty()) return;
  clean_each_node(context, [&](NodeId node, const StatusCallback& done) {
    context.shell.run_commands(node, "the file cleanup",
                               {make_file_cleanup_command(cluster, run_name)}, done);
  });
}

}  // namespace faultline::existing
