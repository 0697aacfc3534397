#include <fmt/core.h>

#include "tests/e2e_run/run_result.h"

namespace faultline::testing {
namespace {

// How many of the seeds from 1 to `seed_count` give an invalid run.
int count_invalid_runs(const std::string& flags, int seed_count) {
  const TestDirectory directory;
  int invalid_count = 0;
  for (int seed = 1; seed <= seed_count; ++seed) {
    const nlohmann::json result =
        get_run_result(directory, fmt::format("run {} --seed {}", flags, seed));
    invalid_count += result["verdict"] == "invalid" ? 1 : 0;
  }
  return invalid_count;
}

}  // namespace

TEST_CASE("a ring change does not hide counter updates that commit log replay skipped") {
  const std::string flags = "--workload counter --nemesis kill,membership";
  const TestDirectory directory;
  CHECK(get_run_result(directory, "run --bug replay-skips-tail --seed 6 " + flags)["verdict"] ==
        "invalid");
  CHECK(count_invalid_runs(flags, 6) == 0);
}

TEST_CASE("periodic sync does not hide writes that commit log replay skipped") {
  const std::string flags = "--nemesis kill --compare-replicas false --workload " +
                            std::string(GENERATE("set", "counter"));
  INFO(flags);
  CHECK(count_invalid_runs(flags + " --bug replay-skips-tail", 8) > 0);
  CHECK(count_invalid_runs(flags, 8) == 0);
}

TEST_CASE("a table that purges only repaired tombstones allows no resurrection") {
  const std::string flags =
      "--workload delete --nemesis partition,admin --set gc_grace_seconds=1 "
      "--set hinted_handoff_enabled=false --set "
      "compaction={'class':'SizeTieredCompactionStrategy','only_purge_repaired_tombstones':'true'}";
  CHECK(count_invalid_runs(flags + " --bug early-tombstone-purge", 1) == 1);
  CHECK(count_invalid_runs(flags, 3) == 0);
}

TEST_CASE("losses that Cassandra permits raise no alarm") {
  CHECK(count_invalid_runs("--workload delete --write-consistency all --nemesis kill "
                           "--set commitlog_sync=periodic --set gc_grace_seconds=2",
                           12) == 0);
  const TestDirectory directory;
  const std::string flags = GENERATE(
      "--workload list-append --nemesis power-loss --rate 25 --keys 1 --key-distribution zipf "
      "--read-fraction 0.1 --set commitlog_sync=periodic --seed 700031",
      "--workload batch --topology dc1:4 --rf 1 --write-consistency one --read-consistency one "
      "--nemesis pause,disk --rate 25 --set speculative_retry=NONE --seed 800097",
      "--workload batch --topology dc1:4 --rf 1 --write-consistency one --read-consistency one "
      "--nemesis pause,disk --rate 25 --set speculative_retry=NONE --set commitlog_sync=batch "
      "--seed 800097");
  CHECK(get_run_result(directory, "run " + flags)["verdict"] == "valid");
}

TEST_CASE("--forbid needs a test that can show the anomaly, and a run that tested it") {
  const TestDirectory directory;
  const std::string run = "run --workload delete --nemesis partition,admin --seed 1 ";
  const nlohmann::json untested = get_run_result(directory, run + "--forbid resurrection");
  CHECK(untested["verdict"] == "unknown");
  CHECK(untested["reason"] == "not-tested");
  CHECK(get_run_result(directory, run + "--forbid all")["verdict"] == "valid");

  const ProcessResult rejected =
      run_faultline({"run", "--forbid", "counter-drift"}, directory.get_path());
  CHECK(rejected.code == 254);
  CHECK_THAT(rejected.err, Catch::Contains("register cannot show counter-drift"));
}

TEST_CASE("a hunt must test what --forbid names in some seed, and not in each") {
  const TestDirectory directory;
  const std::string hunt = "hunt --seeds 12 --forbid ";
  CHECK(get_run_result(directory, hunt + "phantom,stale-read:unexplained")["verdict"] == "valid");
  CHECK(get_run_result(directory, hunt + "counter-drift --workload set")["reason"] == "not-tested");
}

TEST_CASE("each key's replicas are compared after one repair") {
  const TestDirectory directory;
  get_run_result(directory, "run --workload divergence --nemesis partition --seed 1");
  const std::vector<nlohmann::json> events = read_latest_events(directory);
  CHECK(std::ranges::count_if(events, [](const nlohmann::json& event) {
          return event["f"] == "repair" && !event["value"].contains("began");
        }) == 1);
}

}  // namespace faultline::testing
