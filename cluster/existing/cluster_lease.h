#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cluster/existing/cluster_context.h"

namespace faultline::existing {

// Describes the intended use of an existing cluster.
struct LeaseRequest {
  std::shared_ptr<const DiscoveredCluster> cluster;
  // From `generate_run_name`. Empty for `cluster do`, whose faults stay active until their
  // deadline.
  std::string run_name;
  Replication replication;  // of the run's tables

  const std::string& get_keyspace() const {
    return cluster->file.keyspace.empty() ? run_name : cluster->file.keyspace;
  }
};

// Exclusive use of an existing cluster, from locking it to the final cleanup.
class ClusterLease {
 public:
  ClusterLease(LeaseRequest request, std::uint64_t seed);
  // Calls `release_lease` unless it has been called, and prints a failure.
  ~ClusterLease();

  // Acquires the lock, checks the prerequisites of each allowed fault, and creates the run's
  // keyspace. The event loop then renews the lock and the faults. Throws ClusterNotReadyError for a
  // locked or unhealthy cluster, InputError and HarnessError.
  void acquire_lease();

  // Reverts the run's faults, waits until the cluster is healthy, drops the run's tables and
  // releases the lock.
  Status release_lease();

  // Describes what acquiring and each allowed fault would do for a run with `tables`. Changes
  // nothing.
  std::string format_dry_run(const std::vector<std::string>& tables);

  const LeaseRequest request;
  ClusterContext context;

 private:
  void reject_if_not_ready();
  void execute_schema_change(const std::string& statement);
  void check_prerequisites();
  FaultScripts make_sample_scripts(NodeId node) const;
  void renew_lock();
  void renew_faults();
  void clean_up_cluster();

  std::string holder_;  // identifies this process as the lock holder
  bool may_hold_lock_ = false;
  bool has_started_run_ = false;
};

}  // namespace faultline::existing
