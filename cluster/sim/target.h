#pragma once

#include <memory>

#include "cluster/target.h"

namespace faultline {

// `--target sim`: the bundled server's nodes in this thread, in virtual time. `config.seed`
// determines every event.
TargetProfile get_sim_profile(const ClusterConfig& config);
std::unique_ptr<Target> make_sim_target(const ClusterConfig& config);

}  // namespace faultline
