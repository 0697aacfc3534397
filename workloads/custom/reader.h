#pragma once

#include <string>
#include <string_view>

#include "workloads/workload.h"

namespace faultline {

bool is_workload_file(std::string_view argument);

// Loads a workload with a user's table and statements. Throws InputError with the source location.
Workload read_workload_file(const std::string& path);

}  // namespace faultline
