#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "runner/test_config.h"
#include "runner/workload_client.h"

namespace faultline {

// The properties of a database that shared code depends on.
struct DatabaseTraits {
  std::string_view name;  // the value of `--flavor`
  // It has table options and consistency levels, and runs workload files and scenario steps.
  bool supports_cql = false;
  // It takes `--r` and `--w` as any replica count up to `--n`, and `--versioning`.
  bool has_numeric_quorums = false;
  bool has_primary_quorums = false;  // it takes `--pr`, `--pw` and `--dw`
  // A repair synchronizes one node with each peer, rather than all replicas of that node's ranges.
  bool has_pairwise_repair = false;
};

// What differs between the databases under test. The implementations, in databases/, are immutable
// and have static lifetime.
class Database {
 public:
  virtual ~Database() = default;

  virtual DatabaseTraits get_traits() const = 0;

  virtual const std::vector<Workload>& get_workloads() const = 0;
  // Throws InputError if there is no such built-in workload.
  virtual const Workload& find_workload(std::string_view name) const = 0;

  // If `options.target` is a cluster file, reads it, queries the cluster and stores the results in
  // `environment`. `options` includes the workload's defaults. Throws InputError, and HarnessError
  // if the cluster is unreachable.
  virtual void discover_cluster(const TestOptions& options, TestEnvironment& environment) const = 0;

  // Returns a new value for `TestEnvironment::run_name`.
  virtual std::string generate_run_name() const = 0;

  // A step of `resolve_test_config`: completes `config.cluster`, `config.replication` and the
  // keyspace, and updates `config.effective_options` to match. Throws InputError.
  virtual void resolve_cluster(TestConfig& config) const = 0;

  // Sets `metadata.summary`, and the fields that describe the server.
  virtual void describe_test(const TestConfig& config, TestMetadata& metadata) const = 0;

  // `on_completed` is called with each operation after its outcome is recorded.
  virtual std::unique_ptr<WorkloadClient> make_workload_client(
      const TestConfig& config, FaultInjector& injector, HistoryRecorder& recorder, Timestamp epoch,
      std::function<void(PendingOperation&)> on_completed) const = 0;
};

}  // namespace faultline
