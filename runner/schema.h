#pragma once

#include "nemesis/fault_injector.h"
#include "runner/test_config.h"

namespace faultline {

// Creates the keyspace and tables, and runs the event loop until schema agreement. Throws
// HarnessError, or InputError for a table option that the cluster rejects.
void create_schema(const TestConfig& config, FaultInjector& injector);

}  // namespace faultline
