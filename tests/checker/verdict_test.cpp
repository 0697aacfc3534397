#include <catch2/catch.hpp>

#include "checker/cells/register.h"
#include "tests/checker/test_history_builder.h"

namespace faultline::testing {
namespace {

Result check_register_history(const History& history, std::string_view forbid = "") {
  return check_history(history,
                       {check_registers,
                        {&anomaly::stale_read, &anomaly::resurrection, &anomaly::lost_write,
                         &anomaly::own_write_missed}},
                       ForbiddenAnomalies(forbid));
}

// A complete run with one allowed anomaly: a client misses its own write at ONE.
History make_finished_history(bool with_final_read = true) {
  TestHistoryBuilder builder;
  builder.add_write(1, {.level = ConsistencyLevel::one, .client = 1});
  builder.add_read(no_value, {.level = ConsistencyLevel::one, .client = 1});
  if (with_final_read) builder.add_final_read(1);
  builder.add_action(action::final_reads, {});
  return builder.take_history();
}

}  // namespace

TEST_CASE("an allowed anomaly makes a run invalid only if the user forbids it") {
  const History history = make_finished_history();
  for (const char* forbid : {"", "lost-write", "own-write-missed:clock-skew"}) {
    CHECK(check_register_history(history, forbid).verdict == Verdict::valid);
  }
  for (const char* forbid :
       {"all", "Own-Write-Missed", "lost-write, stale-read", "stale-read:levels-do-not-overlap"}) {
    CHECK(check_register_history(history, forbid).verdict == Verdict::invalid);
  }
  CHECK_THROWS_WITH(ForbiddenAnomalies("stale-reed"), Catch::Contains("did you mean 'stale-read'"));
}

TEST_CASE("a guarantee that the run could not have broken is not tested") {
  const Result result = check_register_history(make_finished_history());
  CHECK(result.guarantees.at(0).status == GuaranteeStatus::broken_as_allowed);
  CHECK(result.guarantees.at(1).status == GuaranteeStatus::not_tested);
}

TEST_CASE("a guarantee that --forbid names must have been tested") {
  const History history = make_finished_history();
  for (const char* forbid : {"resurrection", "resurrection:gc-grace-passed", "counter-drift"}) {
    const Result result = check_register_history(history, forbid);
    CHECK(result.verdict == Verdict::unknown);
    CHECK(result.reason == Reason::not_tested);
  }
  CHECK(check_register_history(history, "all:clock-skew").verdict == Verdict::valid);
}

TEST_CASE("an inconclusive run is unknown") {
  CHECK(check_register_history(make_finished_history(false)).reason == Reason::no_final_read);

  History history = make_finished_history();
  SECTION("a fault that was never injected successfully") {
    history.setup.faults = {"kill"};
    CHECK(check_register_history(history).reason == Reason::fault_not_injected);
  }
  SECTION("no successful write") {
    history.operations[0].outcome = Outcome::info;
    CHECK(check_register_history(history).reason == Reason::no_write);
  }
  SECTION("a truncated history") {
    history.actions.clear();
    CHECK(check_register_history(history).reason == Reason::truncated);
    CHECK(check_register_history(history, "all").verdict == Verdict::invalid);
  }
  CHECK(check_register_history(history).verdict == Verdict::unknown);
}

}  // namespace faultline::testing
