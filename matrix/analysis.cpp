#include "matrix/analysis.h"

#include <fmt/core.h>

#include "base/names.h"
#include "runner/database.h"

namespace faultline {
namespace {

Verdict decide_verdict(const MatrixReport& report) {
  if (!report.contradictions.empty()) return Verdict::invalid;
  if (!report.cleanup_error.empty()) return Verdict::unknown;
  return report.recommendation ? Verdict::valid : Verdict::invalid;
}

}  // namespace

MatrixReport make_report_header(const MatrixOptions& options, const TestConfig& test) {
  const TestMetadata metadata = make_test_metadata(test, 0);
  MatrixReport report{.flavor = std::string(test.get_database().get_traits().name),
                      .target = test.cluster.target,
                      .server_product = metadata.server_product,
                      .server_version = metadata.server_version,
                      .non_stock_settings = metadata.non_stock_settings,
                      .seed = test.cluster.seed,
                      .read_fraction = test.options.reads_per_million / 1e6,
                      .down_probability = options.down_probability};
  for (const std::string& rule : options.forbid) {
    report.requirements.push_back(is_same_name(rule, "all") ? "no anomaly of plain writes and reads"
                                                            : "no " + rule);
  }
  for (const OutageScope scope : options.survive)
    report.requirements.push_back(fmt::format("survive losing a {}", get_name(scope)));
  return report;
}

MatrixReport run_analysis(MatrixAnalysis& analysis, const std::filesystem::path& log_directory) {
  MatrixReport report = analysis.evaluate_pairs(log_directory);
  select_pairs(report, analysis.list_candidates(report));
  if (!report.recommendation) report.remedies = analysis.list_remedies(report);
  if (auto& closest = report.closest_rejected_pair)
    closest->command = analysis.find_reproduction_command(report, closest->cell_index);
  report.verdict = decide_verdict(report);
  return report;
}

}  // namespace faultline
