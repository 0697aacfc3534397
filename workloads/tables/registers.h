#pragma once

#include <memory>

#include "workloads/table.h"

namespace faultline {

// One integer cell a key, which is written, deleted, and read with its write time.
std::unique_ptr<WorkloadTable> make_register_table();

}  // namespace faultline
