#pragma once

#include "cluster/target.h"

// An existing Riak cluster, accessed only through its HTTP API.
namespace faultline::riak {

TargetProfile get_profile(const ClusterConfig& config);
std::unique_ptr<Target> make_riak_target(const ClusterConfig& config);

}  // namespace faultline::riak
