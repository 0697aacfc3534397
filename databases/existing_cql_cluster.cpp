#include "databases/existing_cql_cluster.h"

#include <algorithm>

#include <fmt/core.h>

#include "cluster/existing/cluster_lease.h"
#include "cluster/existing/quorum_guard.h"
#include "cluster/existing/settings.h"
#include "cluster/existing/table_options.h"
#include "cluster/existing/target.h"
#include "runner/cluster_file.h"
#include "topology/layout.h"

namespace faultline {
namespace {

void reject_node_options(const TestOptions& options) {
  if (!options.bug.value_or("").empty()) {
    options.reject_option("bug", "only --target sim and local have planted bugs");
  }
  for (const auto& [name, value] : options.settings.node) {
    if (name == "num_tokens") continue;  // affects only a generated layout
    options.reject_option("set", fmt::format("{} is not a table option, and the settings of an "
                                             "existing cluster cannot be changed",
                                             name));
  }
  // A stored test.toml has the default value.
  if (options.wan_rtt != get_default_options().wan_rtt) {
    options.reject_option("wan-rtt", "an existing cluster has its own network");
  }
}

// A stored test.toml has the discovered topology, so only a different one is an error.
void apply_discovered_topology(TestConfig& config) {
  const Layout& layout = config.cluster.layout;
  std::vector<std::pair<std::string, int>> node_counts;
  for (const std::string& dc : list_datacenters(layout)) {
    node_counts.emplace_back(dc, list_nodes_in_dc(layout, dc).size());
  }
  const TopologySpec topology = make_topology_spec(node_counts);
  if (config.specified_options.topology.value_or(topology) != topology) {
    config.specified_options.reject_option("topology",
                                           "the cluster is " + format_topology_spec(topology));
  }
  config.effective_options.topology = topology;
}

// Returns the faults that `file` allows. Clock faults are included only if the workload's defaults
// include them.
std::vector<std::string> select_allowed_faults(const TestConfig& config,
                                               const existing::ClusterFile& file) {
  const TestOptions& options = config.effective_options;
  std::vector<std::string> names;
  if (options.faults->empty()) return names;
  for (const existing::FaultType* type : existing::fault_types) {
    const bool is_clock = type == &existing::clock_fault;
    const bool is_default = std::ranges::any_of(
        *options.faults, [&](const std::string& name) { return name.starts_with(type->name); });
    if (type == &existing::partition_fault && config.cluster.layout.size() == 1) continue;
    if (is_clock && !is_default) continue;
    const bool is_client_side = is_clock && options.timestamps == TimestampSource::client;
    if (is_client_side || file.allowed_capabilities.contains(type->capability)) {
      names.emplace_back(type->name);
    }
  }
  if (file.allowed_capabilities.contains(Capability::admin)) names.emplace_back("admin");
  return names;
}

void check_replica_reads(const TestConfig& config) {
  if (!config.effective_options.compare_replicas.value_or(false)) return;
  const Status status = config.environment.node_local_reads.value_or(
      Status::make_failure("the cluster was not probed for them"));
  if (status.is_ok()) return;
  config.specified_options.reject_option(
      config.specified_options.compare_replicas ? "compare-replicas" : "workload",
      "comparing replicas needs reads at NODE_LOCAL, which only Cassandra 4.0 or "
      "later with -Dcassandra.enable_nodelocal_queries=true accepts; " +
          status.get_message());
}

void check_auth_replication(const TestConfig& config, const existing::DiscoveredCluster& cluster) {
  if (!cluster.auth_replication || cluster.file.may_lose_quorum) return;
  const Layout& layout = config.cluster.layout;
  for (const NodeId node : list_all_nodes(layout)) {
    if (existing::can_keep_quorums({node}, layout, *cluster.auth_replication)) return;
  }
  const TestOptions& options = config.effective_options;
  const auto faults = options.validate_option("nemesis", [&] {
    return parse_faults(format_fault_names(*options.faults), get_fault_scope(config));
  });
  for (const FaultSelection& selection : faults) {
    const Capability required = selection.fault->required_capability;
    if (required == Capability::partition || required == Capability::kill ||
        required == Capability::pause) {
      throw InputError(fmt::format("{}: {}", selection.fault->name,
                                   existing::format_auth_replication_error(cluster)));
    }
  }
}

void apply_shared_keyspace(TestConfig& config, const Replication& replication) {
  config.table_prefix = config.environment.run_name + '_';
  config.replication = replication;
  const ReplicationFactors actual = get_replication_factors(replication);
  const ReplicationFactors requested = config.specified_options.rf.value_or(actual);
  if (requested != actual && make_replication(requested, config.cluster.layout) != replication) {
    config.specified_options.reject_option(
        "rf",
        fmt::format("the keyspace {} has {}", config.keyspace, format_replication_factors(actual)));
  }
  config.effective_options.rf = actual;
}

}  // namespace

void discover_cql_cluster(const TestOptions& options, TestEnvironment& environment) {
  reject_node_options(options);
  environment.cql_cluster = std::make_shared<const existing::DiscoveredCluster>(
      existing::discover_cluster(read_cluster_file(*options.target)));
  if (options.compare_replicas.value_or(false)) {
    environment.node_local_reads = existing::check_node_local_reads(*environment.cql_cluster);
  }
}

void apply_cql_cluster(TestConfig& config) {
  reject_node_options(config.effective_options);
  const existing::DiscoveredCluster& cluster = *config.environment.cql_cluster;
  config.cluster.existing = std::make_shared<existing::LeaseRequest>(
      existing::LeaseRequest{config.environment.cql_cluster, config.environment.run_name});
  config.cluster.layout = cluster.get_layout();
  config.cluster.settings = cluster.settings;
  config.keyspace = config.cluster.existing->get_keyspace();
  config.notes.insert(config.notes.end(), cluster.notes.begin(), cluster.notes.end());
  config.clock_uncertainty = std::max(config.clock_uncertainty, cluster.clock_uncertainty);
  apply_discovered_topology(config);
  if (!config.specified_options.faults) {
    config.effective_options.faults = select_allowed_faults(config, cluster.file);
  }
  check_replica_reads(config);
  check_auth_replication(config, cluster);
  if (cluster.replication) apply_shared_keyspace(config, *cluster.replication);
}

void describe_cql_cluster(const existing::DiscoveredCluster& cluster, TestMetadata& metadata) {
  metadata.server_product = cluster.is_bundled ? "bundled" : "cassandra";
  metadata.server_version = cluster.version;
  if (cluster.is_scylla) {
    metadata.server_product = "scylladb";
    metadata.server_version = cluster.scylla_version;
  }
  metadata.non_stock_settings.merge(
      existing::select_non_stock_settings(cluster.settings, cluster.is_scylla));
}

}  // namespace faultline
