#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "reports/matrix/report.h"

namespace faultline {
namespace {

MatrixReport make_single_cell_report() {
  const MatrixReport::LevelStatistics level{
      .name = "L", .canonical_name = "L", .outages = {{"node", 0.25}}};
  return {.writes = {level},
          .reads = {level},
          .cells = {{.flags = "--w 2 --r 2", .guarantees = {{"stale-read", false, {3, 10}}}}},
          .recommendation = MatrixReport::SelectedPair{.text = "summary"}};
}

TEST_CASE("matrix.json has one set of fields, and each flavor keeps its form of `recommendation`") {
  MatrixReport report = make_single_cell_report();
  const auto levels = nlohmann::json::parse(serialize_matrix_report(report));
  CHECK(levels["recommendation"] == levels["recommended"]);
  CHECK(levels["recommended"]["flags"] == "--w 2 --r 2");
  CHECK_FALSE(levels.contains("rows"));

  report.cells[0].workload_run = {.failed_fraction = 0.5, .write_p50 = 2ms, .read_p50 = 1ms};
  const auto quorums = nlohmann::json::parse(serialize_matrix_report(report));
  for (const auto& field : levels.items()) CHECK(quorums.contains(field.key()));
  CHECK(quorums["recommended"] == levels["recommended"]);
  CHECK(quorums["recommendation"] == "--w 2 --r 2");
  CHECK(quorums["rows"] ==
        nlohmann::json::parse(R"([{"flags": "--w 2 --r 2", "stale_reads_by": null,
      "stale_reads": 3, "failed": 0.5, "write_seconds": 0.002, "read_seconds": 0.001,
      "shortfalls": []}])"));
}

TEST_CASE("the matrix omits columns without data") {
  MatrixReport report = make_single_cell_report();
  CHECK_THAT(format_matrix_report(report), Catch::Contains("Stale until") &&
                                               !Catch::Contains("Failed") &&
                                               !Catch::Contains("Slow"));
  report.cells[0].workload_run.emplace();
  CHECK_THAT(format_matrix_report(report),
             Catch::Contains("Failed") && !Catch::Contains("Stale until"));
}

TEST_CASE("only the model makes a guarantee") {
  CHECK(format_guarantee({"stale-read", true, {0, 10}}) == "guaranteed");
  CHECK(format_guarantee({"stale-read", false, {0, 10}}) == "not seen in 10 reads");
  CHECK(format_guarantee({"stale-read", false, {1, 10}}) == "10.0%");
  CHECK(format_guarantee({"stale-read", true, {1, 10}}) == "10.0% FORBIDDEN");
}

TEST_CASE("an availability below 1 is not rounded to 1") {
  CHECK(format_availability(0.970299) == "0.970");
  CHECK(format_availability(0.999702) == "0.99970");
  CHECK(format_availability(0.999999) == "0.999999");
  CHECK(format_availability(1) == "1");
}

}  // namespace
}  // namespace faultline
