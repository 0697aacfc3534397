#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cluster/errors.h"
#include "cluster/existing/discovery.h"

namespace faultline::existing {

// The CQL table that stores what a later run needs for recovery: a lock with a TTL, the active
// faults and the tables to drop. It is in the cluster because a CronJob has no persistent disk.
class RecoveryTable {
 public:
  static constexpr Duration renewal_period = 5s;

  struct RecoveryEntry {
    std::string kind;     // a fault's name, or `tables`
    std::string subject;  // a host ID, or a run's name
  };
  struct RecoveryState {
    std::optional<std::string> holder;  // of the lock
    Timestamp renewal_time = 0;
    std::vector<RecoveryEntry> entries;
  };

  // A partition that never holds a row, for testing which of its replicas a node can reach.
  struct ProbeKey {
    std::string kind;
    NodeIds replicas;
  };

  RecoveryTable(ConnectionPool& session, const DiscoveredCluster& cluster);

  // Returns the CREATE ... IF NOT EXISTS statements for the table.
  std::vector<std::string> make_schema_statements() const;

  // These block by running the event loop, and throw HarnessError.
  bool is_created();
  RecoveryState read_state();
  // Throws ClusterNotReadyError if another process holds the lock.
  void acquire_lock(const std::string& holder);
  void release_lock(const std::string& holder);

  // Throws HarnessError from the event loop if another process has taken the lock.
  void renew_lock(const std::string& holder, const Task& done);
  void add_entry(const RecoveryEntry& entry, const StatusCallback& done);
  void remove_entry(const RecoveryEntry& entry, const StatusCallback& done);

  // Every node that has a replica of the recovery table is a replica of one of these keys.
  const std::vector<ProbeKey>& get_probe_keys() const { return probe_keys_; }
  // Writes a tombstone to a probe key, with `node` as coordinator.
  void write_probe_key(NodeId node, const std::string& kind, ConsistencyLevel level,
                       const StatusCallback& done);
  // Reads the probe keys at ALL with `node` as coordinator, which succeeds only if it reaches all
  // other nodes.
  void read_from_all_replicas(NodeId node, const ConnectionPool::QueryResponseHandler& handler);
  // Fails unless every node responds and reaches all other nodes.
  void check_health(const StatusCallback& done);

 private:
  std::string get_keyspace() const;
  std::string get_qualified_name() const;
  // Executes `text` at QUORUM, and at ONE if that fails, for example because of a fault.
  void execute_query(const std::string& text, const ConnectionPool::QueryResponseHandler& handler);
  // Acquires or renews the lock for `holder`, and passes the resulting holder to `handler`.
  void try_acquire_lock(const std::string& holder,
                        const std::function<void(const Status&, const std::string&)>& handler);
  std::int64_t get_lock_ttl_seconds() const;
  void read_probe_keys(NodeId node, std::size_t first,
                       const ConnectionPool::QueryResponseHandler& handler);

  ConnectionPool& session_;
  const DiscoveredCluster& cluster_;
  std::vector<ProbeKey> probe_keys_;
};

// Formats the CREATE KEYSPACE statement for a run or for the recovery table.
std::string format_create_keyspace(const DiscoveredCluster& cluster, const std::string& name,
                                   const Replication& replication);

// Returns the GRANT statements for the configured role. Only the first is mandatory.
std::vector<std::string> list_required_grants(const DiscoveredCluster& cluster);

}  // namespace faultline::existing
