#include "matrix/matrix.h"

#include "base/files.h"
#include "base/progress.h"
#include "matrix/level_analysis.h"
#include "matrix/quorum_analysis.h"
#include "runner/artifacts/run_directory.h"

namespace faultline {

MatrixReport run_matrix(const Database& database, const MatrixOptions& options,
                        const std::filesystem::path& output_directory) {
  const std::unique_ptr<MatrixAnalysis> analysis = database.get_traits().has_numeric_quorums
                                                       ? make_quorum_analysis(options)
                                                       : make_level_analysis(options);
  const RunDirectory directory(output_directory, "matrix");
  MatrixReport report = run_analysis(*analysis, directory.get_path());
  report.html_path = directory.get_path() / "report.html";
  write_file(directory.get_path() / "matrix.json", serialize_matrix_report(report));
  write_file(report.html_path, render_matrix_page(report));
  show_progress("");
  return report;
}

}  // namespace faultline
