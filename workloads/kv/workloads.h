#pragma once

#include "workloads/workload.h"

namespace faultline::kv {

// The workloads of the key-value flavors. They have no table: a client sends each write with the
// context of its last read of that key.
const std::vector<Workload>& get_workloads();

}  // namespace faultline::kv
