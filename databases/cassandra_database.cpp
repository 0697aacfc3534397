#include "databases/cassandra_database.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include <fmt/core.h>

#include "cluster/existing/cluster_lease.h"
#include "cluster/existing/target.h"
#include "databases/cql_workload_client.h"
#include "databases/existing_cql_cluster.h"
#include "topology/layout.h"
#include "workloads/custom/option_dialect.h"
#include "workloads/kv/workloads.h"

namespace faultline {
namespace {

ConsistencyLevel to_consistency_level(const ReplicaCount& count) {
  if (const auto* level = std::get_if<ConsistencyLevel>(&count)) return *level;
  constexpr std::array levels{ConsistencyLevel::one, ConsistencyLevel::two,
                              ConsistencyLevel::three};
  const int number = std::get<int>(count);
  if (number < 1 || number > std::ssize(levels)) {
    throw InputError(fmt::format("expected 1, 2, 3 or a consistency level, got {}", number));
  }
  return levels.at(number - 1);
}

// Translates `n`, `r` and `w` to Cassandra's options, and rejects the other key-value options.
void translate_quorum_options(TestOptions& options) {
  for (const auto& [flag, count] :
       {std::pair("pr", options.pr), std::pair("pw", options.pw), std::pair("dw", options.dw)}) {
    if (count) options.reject_option(flag, "requires --flavor riak");
  }
  if (options.capacity) options.reject_option("capacity", "requires --flavor dynamo");
  if (options.versioning && options.versioning != kv::VersioningScheme::lww) {
    options.reject_option("versioning", "Cassandra has only lww; choose another --flavor");
  }
  if (options.n) options.rf = ReplicationFactors{.uniform = *options.n};
  if (options.r) {
    options.read_consistency =
        options.validate_option("r", [&] { return to_consistency_level(*options.r); });
  }
  if (options.w) {
    options.write_consistency =
        options.validate_option("w", [&] { return to_consistency_level(*options.w); });
  }
}

ReplicationFactors get_default_rf(const Layout& layout) {
  constexpr int default_factor = 3;
  ReplicationFactors factors;
  bool is_uniform = true;
  for (const std::string& dc : list_datacenters(layout)) {
    const auto node_count = static_cast<int>(list_nodes_in_dc(layout, dc).size());
    factors.per_dc.emplace_back(dc, std::min(default_factor, node_count));
    is_uniform = is_uniform && node_count >= default_factor;
  }
  return is_uniform ? ReplicationFactors{.uniform = default_factor} : factors;
}

void resolve_replication(TestConfig& config) {
  const Layout& layout = config.cluster.layout;
  TestOptions& options = config.effective_options;
  if (!options.replication) {
    if (!options.rf) options.rf = get_default_rf(layout);
    config.replication =
        options.validate_option("rf", [&] { return make_replication(*options.rf, layout); });
    return;
  }
  config.replication = options.validate_option(
      "replication", [&] { return parse_replication(*options.replication, layout); });
  const ReplicationFactors rf = get_replication_factors(config.replication);
  // A stored test.toml has both flags, so only a difference is an error.
  if (config.specified_options.rf.value_or(rf) != rf) {
    options.reject_option("rf", "--replication specifies " + format_replication_factors(rf));
  }
  if (config.replication.strategy == ReplicationStrategy::network_topology) {
    options.validate_option("replication", [&] { make_replication(rf, layout); });
  }
  options.rf = rf;
}

workload_file::OptionDialect get_option_dialect(const ClusterConfig& cluster) {
  using DatabaseProduct = workload_file::OptionDialect::DatabaseProduct;
  if (cluster.existing && cluster.existing->cluster->is_scylla) {
    return {.product = DatabaseProduct::scylladb};
  }
  const TargetProfile profile = get_target_profile(cluster);
  return {.product = profile.is_bundled ? DatabaseProduct::bundled : DatabaseProduct::cassandra,
          .major_version = static_cast<int>(std::strtol(profile.version.c_str(), nullptr, 10))};
}

// Adds the table options of a workload file that `--set` does not override, translated for the
// target, and a note for each that the target lacks.
void add_workload_table_options(TestConfig& config) {
  Settings from_file = config.workload->table_options;
  std::erase_if(from_file,
                [&](const auto& option) { return config.table_options.contains(option.first); });
  if (from_file.empty()) return;
  workload_file::TranslatedOptions translated =
      translate_table_options(from_file, get_option_dialect(config.cluster));
  config.table_options.merge(translated.options);
  for (const std::string& option : translated.omitted) {
    config.notes.push_back(
        fmt::format("Our copy of the table lacks {}, which the target does not support.", option));
  }
}

class CassandraDatabase final : public Database {
 public:
  DatabaseTraits get_traits() const override { return {.name = "cassandra", .supports_cql = true}; }

  const std::vector<Workload>& get_workloads() const override { return faultline::get_workloads(); }

  const Workload& find_workload(std::string_view name) const override {
    return find_flavor_workload(name, get_workloads(), kv::get_workloads(),
                                "dynamo, riak or voldemort");
  }

  void discover_cluster(const TestOptions& options, TestEnvironment& environment) const override {
    if (!is_cluster_file(*options.target)) return;
    discover_cql_cluster(options, environment);
    environment.run_name = generate_run_name();
  }

  std::string generate_run_name() const override { return existing::generate_run_name(); }

  void resolve_cluster(TestConfig& config) const override {
    translate_quorum_options(config.effective_options);
    const bool is_existing = config.environment.cql_cluster != nullptr;
    if (is_existing) apply_cql_cluster(config);
    add_workload_table_options(config);
    if (config.workload->needs_views && get_target_profile(config.cluster).is_bundled) {
      config.effective_options.reject_option(
          "workload", "the bundled server has no materialized views; use --target cassandra");
    }
    // A shared keyspace already has its replication.
    if (config.table_prefix.empty()) resolve_replication(config);
    if (is_existing) {
      config.cluster.existing = std::make_shared<existing::LeaseRequest>(existing::LeaseRequest{
          config.environment.cql_cluster, config.environment.run_name, config.replication});
    } else {
      const Settings& required = config.workload->node_settings;
      config.cluster.settings.insert(required.begin(), required.end());
    }
  }

  void describe_test(const TestConfig& config, TestMetadata& metadata) const override {
    const TestOptions& options = config.effective_options;
    metadata.summary = fmt::format(
        "{} on {}, {}, RF {}, writes at {}, reads at {}", metadata.workload, metadata.target,
        format_topology_spec(*options.topology), format_replication_factors(*options.rf),
        get_name(config.options.write_level), get_name(config.options.read_level));
    if (config.environment.cql_cluster) {
      describe_cql_cluster(*config.environment.cql_cluster, metadata);
    }
  }

  std::unique_ptr<WorkloadClient> make_workload_client(
      const TestConfig& config, FaultInjector& injector, HistoryRecorder& recorder, Timestamp epoch,
      std::function<void(PendingOperation&)> on_completed) const override {
    return make_cql_workload_client(config, injector, recorder, epoch, std::move(on_completed));
  }
};

}  // namespace

const Database& get_cassandra_database() {
  static const CassandraDatabase database;
  return database;
}

}  // namespace faultline
