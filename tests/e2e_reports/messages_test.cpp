// Checks the statements about replicas in messages.json and the report against invariants.
#include <fmt/core.h>

#include "tests/e2e_reports/browser.h"
#include "tests/e2e_reports/run_fixture.h"

namespace faultline::testing {
namespace {

using Catch::Contains;
using Json = nlohmann::json;

bool has_explanation(const Json& trace, const std::string& node, const std::string& verb,
                     const std::string& op) {
  return std::ranges::any_of(trace.at("explanation"), [&](const std::string& sentence) {
    return sentence.find(node) < sentence.find(verb) &&
           sentence.find(fmt::format("(op {})", op), sentence.find(verb)) != std::string::npos;
  });
}

// A replica that responded to a stale read cannot have had the write. Returns, for each witness
// whose trace has no concurrent operations, whether the report states both facts for each such
// replica.
std::vector<bool> check_explanations(const RunFixture& fixture, const Json& result) {
  Browser& browser = Browser::get_shared();
  browser.open_page(fixture.get_report_path(result));
  const Json traces = browser.evaluate_expression("getPageData().traces");
  std::vector<bool> verdicts;
  for (const Json& anomaly : result["anomalies"]) {
    if (anomaly["name"] != "stale-read" && anomaly["name"] != "cross-dc-gap") continue;
    for (const Json& witness : anomaly["witnesses"]) {
      const auto trace =
          std::ranges::find_if(traces, [&](const Json& it) { return it["ops"] == witness["ops"]; });
      REQUIRE(trace != traces.end());
      if (trace->contains("rivals")) continue;
      const std::string text = witness["text"];
      const std::string write = std::to_string(std::stoi(text.substr(text.find("(op ") + 4)));
      const Json& read = trace->at("answered").back();
      verdicts.push_back(std::ranges::all_of(read["by"], [&](const std::string& node) {
        return has_explanation(*trace, node, " responded to ", read["op"].dump()) &&
               has_explanation(*trace, node, " missed ", write);
      }));
      if (!verdicts.back()) UNSCOPED_INFO(witness << '\n' << *trace);
    }
  }
  return verdicts;
}

}  // namespace

TEST_CASE("the replicas that answered a stale read are named as having missed the write",
          "[.long]") {
  const std::string command =
      GENERATE(as<std::string>{}, weak_consistency_run,
               weak_consistency_run + " --topology dc1:5 --workload set",
               weak_consistency_run + " --workload delete --timestamps server",
               "run --workload cross-dc --nemesis partition");
  const RunFixture fixture;
  std::size_t witness_count = 0;
  for (int seed = 1; seed <= 20 && witness_count < 4; ++seed) {
    const auto verdicts = check_explanations(
        fixture, fixture.run_command(fmt::format("{} --time-limit 30 --seed {}", command, seed)));
    CHECK(std::ranges::count(verdicts, false) == 0);
    witness_count += verdicts.size();
  }
  CHECK(witness_count >= 4);
}

TEST_CASE("the replicas that missed a write are named on real Cassandra", "[.long][cassandra]") {
  const RunFixture fixture;
  const Json result = fixture.run_command(
      weak_consistency_run + " --target cassandra --time-limit 20 --compare-replicas false");
  CHECK(std::ranges::count(check_explanations(fixture, result), true) > 0);
}

TEST_CASE("check draws the messages that the run kept, and tolerates a corrupt messages.json") {
  const RunFixture fixture;
  const Json run =
      fixture.run_command("run --workload cross-dc --nemesis none --time-limit 10 --seed 1");
  CHECK(std::ranges::count(
            check_explanations(fixture, fixture.run_command("check store/latest --forbid all")),
            true) > 0);

  write_file(fixture.get_run_directory(run) / "messages.json",
             R"({"format": 1, "traces": [{"messages")");
  const Json result = fixture.run_command("check store/latest");
  CHECK(result["verdict"] == run["verdict"]);
  CHECK_THAT(result["notes"].back(), Contains("messages.json"));
}

}  // namespace faultline::testing
