#pragma once

#include <memory>

#include "cluster/target.h"

namespace faultline {

// `--target cassandra[:VERSION|:DIR]`: real Apache Cassandra on this machine.
TargetProfile get_cassandra_profile(const ClusterConfig& config);
std::unique_ptr<Target> make_cassandra_target(const ClusterConfig& config);

}  // namespace faultline
