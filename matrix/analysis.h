#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "matrix/options.h"
#include "matrix/recommendation.h"
#include "reports/matrix/report.h"
#include "runner/test_config.h"

namespace faultline {

// The part of `matrix` that depends on how a database expresses consistency: as named levels, or as
// quorum sizes. Constructors validate the options, and start no nodes.
class MatrixAnalysis {
 public:
  virtual ~MatrixAnalysis() = default;

  // Predicts and measures every pair of levels. Returns a report without the recommendation and the
  // verdict, which the other methods require. Throws Interrupted or HarnessError.
  virtual MatrixReport evaluate_pairs(const std::filesystem::path& log_directory) = 0;

  virtual PairCandidates list_candidates(const MatrixReport& report) const = 0;
  // Returns sentences on what would meet the requirements, for a report with no recommendation.
  virtual std::vector<std::string> list_remedies(const MatrixReport& report) const = 0;
  // Returns a command that reproduces an unmet requirement of the cell, or an empty string.
  virtual std::string find_reproduction_command(const MatrixReport& report,
                                                std::size_t cell_index) const = 0;
};

// Returns a report with only the fields that describe the server and the requirements.
MatrixReport make_report_header(const MatrixOptions& options, const TestConfig& test);

// Evaluates and ranks the pairs of `analysis`, and returns the complete report.
MatrixReport run_analysis(MatrixAnalysis& analysis, const std::filesystem::path& log_directory);

}  // namespace faultline
