#pragma once

#include <filesystem>

#include "cluster/existing/cluster_file.h"

namespace faultline {

// Also reads the passwords that the file refers to. Throws InputError with the source location.
existing::ClusterFile read_cluster_file(const std::filesystem::path& path);

}  // namespace faultline
