#pragma once

#include <string>

#include "cluster/existing/cluster_context.h"

namespace faultline::existing {

// Drops the keyspace or the tables of `run`, and then deletes the snapshots and directories that
// the drop leaves on the nodes, as far as the cluster file gives access to them. Runs the loop.
// Throws HarnessError if a drop fails; a failure to delete files is only printed.
void drop_run_tables(ClusterContext& context, const std::string& run_name);

}  // namespace faultline::existing
