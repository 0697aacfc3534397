#pragma once

#include <string>

#include "cluster/existing/discovery.h"

namespace faultline::existing {

// Reads the `compaction` and, on ScyllaDB, `tombstone_gc` of the first table in `keyspace` whose
// name starts with `table_prefix`, as CQL map literals. Empty if there is no such table.
Settings read_table_options(const DiscoveredCluster& cluster, const std::string& keyspace,
                            const std::string& table_prefix);

}  // namespace faultline::existing
