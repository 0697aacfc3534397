#pragma once

#include <filesystem>
#include <string>

#include "history/result.h"

namespace faultline {

// A test case for each scenario of a suite, or one for any other result. Invalid is a failure, and
// unknown an error unless the scenario was skipped.
std::string render_junit_xml(const Result& result);

// Creates the parent directory of `path`, and writes a report that says the run has not ended. An
// invalid path is thus detected early, and a crashed run leaves no stale success. Throws
// InputError.
void write_initial_junit(const std::filesystem::path& path);

}  // namespace faultline
