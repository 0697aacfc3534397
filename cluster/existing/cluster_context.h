#pragma once

#include <string>
#include <vector>

#include "cluster/existing/active_faults.h"
#include "cluster/existing/admin_client.h"

namespace faultline::existing {

// The connections and helpers for operating an existing cluster, all on one event loop.
struct ClusterContext {
  ClusterContext(const DiscoveredCluster& discovered_cluster, std::vector<ClusterMember> members,
                 std::uint64_t seed = 0)
      : cluster(discovered_cluster), session(discovered_cluster.file, std::move(members), seed) {}

  // Passes the names of the tables of `run_name`, or of its views if `is_view`, to `handler`.
  void list_run_tables(
      const std::string& run_name, bool is_view,
      const std::function<void(const Status&, const std::vector<std::string>&)>& handler);

  // Polls until `node` responds after its `start` command, then removes its kill entry from the
  // recovery table. A failure includes that command.
  void wait_until_started(NodeId node, const StatusCallback& done);

  // These block by running the event loop.
  Status wait_until_healthy(Duration timeout);
  // Reverts `faults`, then waits until the cluster is healthy: up to 5 min, or 30 s if `faults` is
  // empty.
  Status heal_faults(const std::vector<NodeFault>& faults);
  // Drops the tables of the runs in the recovery table, and removes all its entries. Throws
  // HarnessError.
  void clear_recovery_table();

  // Returns the faults in `contents` that the cluster file allows and whose nodes are still
  // members.
  std::vector<NodeFault> get_recorded_faults(const RecoveryTable::RecoveryState& contents) const;

  const DiscoveredCluster& cluster;
  ConnectionPool session;
  CommandRunner shell{session};
  RecoveryTable recovery_table{session, cluster};
  ActiveFaults active_faults{session, shell, recovery_table};
  AdminClient admin{cluster, session, shell};
};

// Generates a name such as `faultline_3fa85f64`, for a run's keyspace or its table name prefix.
std::string generate_run_name();

// Implements `cluster heal`: reverts the faults and drops the tables of crashed runs. Returns one
// line per action. Throws ClusterNotReadyError while a run is alive, and HarnessError if the
// cluster does not recover.
std::vector<std::string> heal_cluster(const DiscoveredCluster& cluster);

}  // namespace faultline::existing
