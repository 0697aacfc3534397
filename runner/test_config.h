#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cluster/target.h"
#include "history/test_metadata.h"
#include "nemesis/nemesis.h"
#include "runner/test_options.h"
#include "topology/replication.h"
#include "workloads/workload.h"

namespace faultline {

class Database;
namespace existing {
struct DiscoveredCluster;
}

// The inputs of a test that come from files, the network or a random device. One environment serves
// any number of tests with the same target, flavor and workload file.
struct TestEnvironment {
  const Database* database = nullptr;
  std::uint64_t default_seed = 0;
  std::shared_ptr<const Workload> custom_workload;  // from `--workload FILE.toml`

  // The remaining members are set only for `--target FILE.toml`.
  std::shared_ptr<const existing::DiscoveredCluster> cql_cluster;
  // Whether `cql_cluster` accepts reads at NODE_LOCAL. Probed only if replicas are to be compared.
  std::optional<Status> node_local_reads;
  std::vector<Endpoint> http_contacts;
  // Names the run's keyspace, tables or bucket. Each run needs a new one.
  std::string run_name;
};

// The concurrency, rate and duration of the workload.
struct LoadProfile {
  std::uint32_t concurrency = 1;
  double rate = 0;  // total operations per second; 0 for no limit
  std::optional<Duration> time_limit;
  std::optional<std::uint64_t> operation_limit;
  std::uint32_t roams_per_million = 0;
};

// A validated test, with all defaults applied. Its members depend on each other, so only
// `resolve_test_config` writes them: for a variant, change the options and resolve them again.
struct TestConfig {
  TestOptions specified_options;  // with the seed
  TestOptions effective_options;  // `specified_options` plus the defaults
  TestEnvironment environment;

  ClusterConfig cluster;
  Replication replication;
  std::string keyspace = "faultline";
  std::string table_prefix;  // non-empty in a shared keyspace
  Settings table_options;
  Duration clock_uncertainty = 1ms;
  std::vector<std::string> notes;  // for the result

  std::shared_ptr<const Workload> workload;
  WorkloadOptions options;
  LoadProfile load;
  bool server_timestamps = false;
  bool compares_replicas = false;

  std::vector<FaultSelection> faults;
  NemesisSchedule schedule;
  std::string forbid;

  const Database& get_database() const { return *environment.database; }
};

// Reads the workload file and queries the existing cluster that `options` names, if any. Throws
// InputError, and HarnessError if the cluster is unreachable.
TestEnvironment discover_environment(const Database& database, const TestOptions& options);

// Applies the defaults and validates the combination of `options`. Deterministic; starts and
// contacts no node. Throws InputError, also for a capability that the target lacks.
TestConfig resolve_test_config(const TestOptions& options, const TestEnvironment& environment);

// Throws InputError if `config.forbid` names an anomaly that the test cannot detect. This is not
// part of `resolve_test_config`, because a stored file that names one still runs, and is unknown.
void validate_forbidden_anomalies(const TestConfig& config);

FaultScope get_fault_scope(const TestConfig& config);

// Returns `cql` with `config.table_prefix` before the names of the workload's tables.
std::string add_table_prefix(const TestConfig& config, const std::string& cql);

// Returns the history's metadata. `epoch` is the wall-clock time of loop time 0.
TestMetadata make_test_metadata(const TestConfig& config, Timestamp epoch);

// Returns the run directory's test.toml, which reproduces the test.
std::string format_test_toml(const TestConfig& config);

}  // namespace faultline
