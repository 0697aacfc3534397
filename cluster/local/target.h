#pragma once

#include <filesystem>
#include <memory>

#include "cluster/target.h"

namespace faultline {

// `--target local`: the bundled server, as `faultline node` processes on this machine.
TargetProfile get_local_profile(const ClusterConfig& config);
std::unique_ptr<Target> make_local_target(const ClusterConfig& config);

// Returns a path by which this program can be started again.
std::filesystem::path get_faultline_executable();

}  // namespace faultline
