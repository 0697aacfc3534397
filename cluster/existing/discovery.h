#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cluster/existing/connection_pool.h"
#include "topology/replication.h"

namespace faultline::existing {

// A cluster file, and the properties that discovery has read from the cluster.
struct DiscoveredCluster {
  ClusterFile file;
  std::string name;
  std::string version;  // the Cassandra version that it reports
  bool is_scylla = false;
  bool is_bundled = false;
  std::string scylla_version;              // empty if it cannot be read
  std::vector<ClusterMember> members;      // by datacenter, then by address
  std::optional<Replication> replication;  // of the file's keyspace
  bool has_durable_writes = true;          // of the file's keyspace
  Replication recovery_table_replication;
  // Of system_auth, if logins depend on its replicas.
  std::optional<Replication> auth_replication;
  Settings settings;
  std::set<std::string> data_directories;  // of any node, as far as they can be read
  Duration clock_uncertainty = 0s;         // maximum offset of a node's clock from this machine's
  std::vector<std::string> notes;          // what could not be read, and what is assumed instead

  int get_major_version() const;
  std::string get_recovery_keyspace() const;
  Layout get_layout() const;
  // Returns the replication of the file's keyspace, or else up to three replicas per datacenter.
  Replication get_default_replication() const;
};

// Reads the cluster's topology and settings through the contact points, and changes nothing. Throws
// InputError if `cluster_file` does not match the cluster (password, certificate or name), and
// ClusterDownError if no contact point responds.
DiscoveredCluster discover_cluster(ClusterFile file);

// Fails unless every node that responds accepts reads at NODE_LOCAL.
Status check_node_local_reads(const DiscoveredCluster& cluster);

struct ClockReading {
  Duration offset;  // of the node's clock from this machine's
  Duration error;   // in either direction
};
// Blocks by running the event loop. Returns nullopt if `node` does not respond.
std::optional<ClockReading> read_clock(ConnectionPool& session, NodeId node);

}  // namespace faultline::existing
