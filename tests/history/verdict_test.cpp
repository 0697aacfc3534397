#include <catch2/catch.hpp>

#include "history/result_json.h"

namespace faultline::testing {

TEST_CASE("merging never lowers a verdict, and keeps the reason that would make it unknown") {
  CheckResult result{.verdict = Verdict::valid};
  merge_verdicts(result, Verdict::unknown, Reason::no_write);
  merge_verdicts(result, Verdict::unknown, Reason::no_read);
  merge_verdicts(result, Verdict::valid);
  CHECK(result.verdict == Verdict::unknown);
  CHECK(result.reason == Reason::no_write);

  merge_verdicts(result, Verdict::invalid, Reason::low_success_rate);
  merge_verdicts(result, Verdict::invalid, Reason::anomaly);
  merge_verdicts(result, Verdict::unknown, Reason::interrupted);
  CHECK(result.verdict == Verdict::invalid);
  CHECK(result.reason == Reason::anomaly);
  CHECK(result.inconclusive_reason == Reason::interrupted);
}

TEST_CASE("a failed cleanup is the reason, whatever else was merged before or after it") {
  const Reason other = GENERATE(Reason::no_read, Reason::interrupted, Reason::harness_failed);
  CheckResult result;
  merge_verdicts(result, Verdict::unknown, other);
  merge_verdicts(result, Verdict::unknown, Reason::not_recovered);
  merge_verdicts(result, Verdict::unknown, other);
  CHECK(result.reason == Reason::not_recovered);
}

TEST_CASE("each reason has a unique name") {
  for (int index = 0; index <= static_cast<int>(Reason::not_recovered); ++index) {
    const auto reason = static_cast<Reason>(index);
    CHECK(find_reason(get_name(reason)) == reason);
  }
  CHECK(get_name(Reason::truncated) == "cut-off");
  CHECK(get_name(Reason::fault_not_injected) == "fault-not-held");
  CHECK_FALSE(find_reason("truncated"));
}

TEST_CASE("a result's JSON has the fields of its own command only") {
  using Catch::Contains;
  Result result;
  CHECK_THAT(to_json(result), !Contains("reason") && !Contains("seeds") && !Contains("steps"));
  result.ensure_details<SearchDetails>().seed_count = 0;
  CHECK_THAT(to_json(result), Contains(R"("seeds": 0)") && !Contains("steps"));

  Result scenario;
  scenario.ensure_details<ScenarioDetails>().steps.push_back({.text = "kill n3"});
  result.details = SuiteDetails{{scenario}};
  CHECK_THAT(to_json(result), Contains("scenarios") && Contains("kill n3") && !Contains("seeds"));
  CHECK(result.get_steps().empty());
  CHECK(result.get_scenarios().front().get_steps().size() == 1);
}

}  // namespace faultline::testing
