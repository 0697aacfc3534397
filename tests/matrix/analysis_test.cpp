#include "matrix/analysis.h"

#include <catch2/catch.hpp>

namespace faultline {
namespace {

struct FakePair {
  double cost = 1;
  std::vector<std::string> unmet_requirements;
  std::size_t forbidden_anomaly_count = 0;
  double outage_loss = 0;
  bool uses_fixed_count_level = false;
};

// Has one write level for each added pair, and one read level.
struct FakeAnalysis final : MatrixAnalysis {
  void add_pair(const FakePair& pair) {
    const std::size_t index = report.cells.size();
    report.writes.push_back({.outages = {{"node", pair.outage_loss}}});
    report.cells.push_back({.write_index = index, .unmet_requirements = pair.unmet_requirements});
    candidates.pairs.push_back(
        {index, pair.cost, pair.uses_fixed_count_level, pair.forbidden_anomaly_count});
  }

  MatrixReport evaluate_pairs(const std::filesystem::path&) override { return report; }
  PairCandidates list_candidates(const MatrixReport&) const override { return candidates; }
  std::vector<std::string> list_remedies(const MatrixReport&) const override { return {"remedy"}; }
  std::string find_reproduction_command(const MatrixReport&,
                                        std::size_t cell_index) const override {
    return "command " + std::to_string(cell_index);
  }

  MatrixReport report{.reads = {{.outages = {{"node", 0}}}}};
  PairCandidates candidates{.cost_tolerance = 1.05};
};

TEST_CASE("the cheapest sufficient pair is recommended, with three alternatives") {
  FakeAnalysis analysis;
  for (const double cost : {5, 2, 4, 3, 6}) analysis.add_pair({.cost = cost});
  analysis.add_pair({.cost = 1, .unmet_requirements = {"allows stale-read"}});
  analysis.add_pair({.cost = 1.5, .unmet_requirements = {"allows cycle", "allows lost-write"}});
  const MatrixReport report = run_analysis(analysis, "");

  CHECK(report.verdict == Verdict::valid);
  CHECK(report.recommendation.value().cell_index == 1);
  CHECK(report.recommendation.value().text == "Losing a node stops nothing.");
  std::vector<std::size_t> alternatives;
  for (const auto& pair : report.alternatives) alternatives.push_back(pair.cell_index);
  CHECK(alternatives == std::vector<std::size_t>{3, 2, 0});
  CHECK(report.closest_rejected_pair.value().text == "It allows stale-read.");
  CHECK(report.closest_rejected_pair.value().command == "command 5");
  CHECK(report.remedies.empty());
}

TEST_CASE("within the cost tolerance, scalable levels and smaller outage losses win") {
  FakeAnalysis analysis;
  analysis.add_pair({.cost = 1.00, .uses_fixed_count_level = true});
  analysis.add_pair({.cost = 1.01, .outage_loss = 0.5});
  analysis.add_pair({.cost = 1.04, .outage_loss = 0.2});
  analysis.add_pair({.cost = 1.06});
  analysis.add_pair({.cost = 1.02, .unmet_requirements = {"allows stale-read"}});
  const MatrixReport report = run_analysis(analysis, "");
  CHECK(report.recommendation.value().cell_index == 2);
  CHECK_FALSE(report.closest_rejected_pair);
}

TEST_CASE("without a sufficient pair, the closest one sacrifices availability before safety") {
  FakeAnalysis analysis;
  analysis.add_pair(
      {.cost = 1, .unmet_requirements = {"allows cycle"}, .forbidden_anomaly_count = 1});
  analysis.add_pair({.cost = 9, .unmet_requirements = {"fails"}, .outage_loss = 1});
  const MatrixReport report = run_analysis(analysis, "");
  CHECK(report.verdict == Verdict::invalid);
  CHECK_FALSE(report.recommendation);
  CHECK(report.closest_rejected_pair.value().cell_index == 1);
  CHECK(report.remedies == std::vector<std::string>{"remedy"});
}

TEST_CASE("a contradiction takes precedence over a failed cleanup in the verdict") {
  FakeAnalysis analysis;
  analysis.add_pair({});
  analysis.report.cleanup_error = "cannot drop the keyspace";
  CHECK(run_analysis(analysis, "").verdict == Verdict::unknown);
  analysis.report.contradictions = {"a stale read at QUORUM"};
  CHECK(run_analysis(analysis, "").verdict == Verdict::invalid);
}

}  // namespace
}  // namespace faultline
