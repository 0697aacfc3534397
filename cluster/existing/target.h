#pragma once

#include <memory>
#include <string_view>

#include "cluster/target.h"

namespace faultline {

// Whether `--target` names a cluster file.
bool is_cluster_file(std::string_view target);

// `--target FILE.toml`: an existing cluster. Starting only acquires its lock, and shutdown heals
// it. Both functions throw InputError unless `config.existing` is set.
TargetProfile get_existing_profile(const ClusterConfig& config);
std::unique_ptr<Target> make_existing_target(const ClusterConfig& config);

}  // namespace faultline
