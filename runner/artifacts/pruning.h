#pragma once

#include <cstddef>

#include "history/result.h"

namespace faultline {

// Removes all but the newest `keep_count` run directories of the result's test, and of each of its
// scenarios; `make_test_id` defines a test. It keeps other tests, symbolic links, directories that
// faultline did not create, and runs in progress. Throws std::runtime_error.
void prune_old_runs(const Result& result, std::size_t keep_count);

}  // namespace faultline
