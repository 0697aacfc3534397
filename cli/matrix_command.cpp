#include "cli/matrix_command.h"

#include <fmt/core.h>

#include "databases/databases.h"
#include "matrix/matrix.h"

namespace faultline {
namespace {

int run_matrix_command(const Arguments& arguments) {
  const MatrixOptions options = parse_matrix_options(arguments);
  const MatrixReport report =
      run_matrix(select_database(options.test), options, arguments.get_value("out", "store"));
  fmt::print("{}", arguments.is_enabled("json") ? serialize_matrix_report(report)
                                                : format_matrix_report(report));
  return get_exit_code(report.verdict);
}

}  // namespace

Command make_matrix_command() {
  return {
      .name = "matrix",
      .summary = "Predict and measure each pair of consistency levels, and recommend one",
      .flags = get_matrix_flags(),
      .details =
          R"(Exits 1 if no pair meets the requirements, or if a measurement contradicts the model. Exits 2
if the cleanup of an existing cluster failed.

Examples:
  faultline matrix --topology eu:3,us:3 --forbid stale-read --survive node --read-fraction 0.9
  faultline matrix --ring ring.txt --replication "{'class': 'NetworkTopologyStrategy', 'eu': 3}"
  faultline matrix --flavor riak --forbid stale-read --survive node
)",
      .run = run_matrix_command};
}

}  // namespace faultline
