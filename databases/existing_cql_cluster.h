#pragma once

#include "runner/test_config.h"

// `--target FILE.toml` for Cassandra and ScyllaDB.
namespace faultline {

// Sets `environment.cql_cluster` and `environment.node_local_reads`. Options that no existing
// cluster accepts are rejected before it is contacted. Throws InputError and HarnessError.
void discover_cql_cluster(const TestOptions& options, TestEnvironment& environment);

// Sets the layout, settings, keyspace and default faults of `config` from its environment, and its
// replication if the cluster file names a keyspace. Throws InputError for an option that
// contradicts the cluster.
void apply_cql_cluster(TestConfig& config);

// Sets the server's product, version and non-stock settings.
void describe_cql_cluster(const existing::DiscoveredCluster& cluster, TestMetadata& metadata);

}  // namespace faultline
