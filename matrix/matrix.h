#pragma once

#include <filesystem>

#include "matrix/options.h"
#include "reports/matrix/report.h"
#include "runner/database.h"

namespace faultline {

// Compares the consistency levels of `database`, and writes matrix.json and report.html to a new
// run directory in `output_directory`. Throws InputError before any node starts, Interrupted or
// HarnessError.
MatrixReport run_matrix(const Database& database, const MatrixOptions& options,
                        const std::filesystem::path& output_directory);

}  // namespace faultline
