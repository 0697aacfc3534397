#pragma once

#include <string>

#include "history/test_metadata.h"
#include "runner/database.h"
#include "runner/flags.h"

namespace faultline {

// Returns the database that `options.flavor` or the cluster file names. Throws InputError.
const Database& select_database(const TestOptions& options);

// Selects the database, discovers the environment and resolves `options`, for a single test. Throws
// InputError, and HarnessError if an existing cluster is unreachable.
TestConfig make_test_config(const TestOptions& options);

// The lists of workloads and faults that are appended to a command's help.
std::string format_workload_and_fault_help();

}  // namespace faultline
