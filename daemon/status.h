#pragma once

#include <string>

#include "cluster/existing/discovery.h"

namespace faultline {

struct ClusterStatus {
  bool is_healthy = false;  // every node responds, with the same schema version
  std::string text;
};

// Read-only. Throws HarnessError.
ClusterStatus get_cluster_status(const existing::DiscoveredCluster& cluster);

}  // namespace faultline
