#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"
#include "tests/support/program.h"

namespace faultline::testing {
namespace {

using Catch::Contains;
using Json = nlohmann::json;

struct FlavorFixture : TestDirectory {
  ProcessResult run_command(const std::string& line) const {
    return run_faultline(split_text(line, ' '), get_path());
  }

  Json run_for_result(const std::string& line, int expected_code = 0) const {
    const ProcessResult exit = run_command(line + " --json");
    INFO(line << "\n" << exit.err << exit.out.substr(0, 3000));
    REQUIRE(exit.code == expected_code);
    return Json::parse(exit.out);
  }
};

TEST_CASE_METHOD(FlavorFixture, "no flavor reports a false positive") {
  const std::string flavor = GENERATE("dynamo", "riak", "voldemort");
  CHECK(run_for_result("hunt --seeds 60 --flavor " + flavor).at("seeds") == 60);
}

TEST_CASE_METHOD(FlavorFixture, "no flavor reports a false positive in 2,000 seeds", "[.long]") {
  const std::string flavor = GENERATE("dynamo", "riak", "voldemort");
  CHECK(run_for_result("hunt --seeds 2000 --flavor " + flavor).at("seeds") == 2000);
}

TEST_CASE_METHOD(FlavorFixture, "hunt finds each planted bug, and its scenario needs the bug") {
  const std::vector<std::string> pair =
      split_text(GENERATE("dynamo quorum-off-by-one", "dynamo merge-drops-sibling",
                          "dynamo handoff-unconfirmed", "riak fallback-counts-as-primary",
                          "riak ack-before-sync", "voldemort accepts-obsolete"),
                 ' ');
  const std::string bug = " --bug " + pair[1];
  const std::string run = "run " + run_for_result("hunt --seeds 2000 --flavor " + pair[0] + bug, 1)
                                       .at("scenario")
                                       .get<std::string>();
  CHECK(run_command(run + bug).code == 0);
  CHECK(run_command(run).code == 1);
}

TEST_CASE_METHOD(FlavorFixture,
                 "a run is reproducible from its directory, and check gives its verdict again") {
  const std::string flavor = GENERATE("dynamo", "riak", "voldemort");
  const Json first = run_for_result(
      "run --workload cart --time-limit 20 --nemesis-interval 3 --seed 3 --flavor " + flavor);
  const std::string store = first.at("store");
  CHECK(run_for_result("check " + store).at("anomalies") == first.at("anomalies"));
  const std::string repeated = run_for_result("run " + store + "/test.toml").at("store");
  const auto read_events = [&](const std::string& directory) {
    const std::string text = read_file(get_path() / directory / "history.jsonl");
    return text.substr(text.find('\n'));
  };
  CHECK((read_events(store) == read_events(repeated)));
}

TEST_CASE_METHOD(FlavorFixture, "each flavor runs as real processes") {
  const std::string flavor = GENERATE("dynamo", "riak", "voldemort");
  const Json result = run_for_result(
      "run --target local --topology dc1:3 --workload cart --nemesis partition "
      "--nemesis-interval 1 --time-limit 5 --flavor " +
      flavor);
  CHECK(result.at("faults").at("partition") >= 1);
}

TEST_CASE_METHOD(FlavorFixture,
                 "matrix recommends primary quorums when stale reads are forbidden") {
  const std::string requirements = " --forbid stale-read --survive node --seed 1";
  CHECK(run_for_result("matrix --flavor riak" + requirements).at("recommendation") ==
        "--w 2 --r 2 --pw 2 --pr 2");
  CHECK(run_for_result("matrix --flavor voldemort" + requirements).at("recommendation") ==
        "--w 2 --r 2");
  CHECK(run_for_result("matrix --flavor dynamo" + requirements, 1).at("recommendation").is_null());
}

TEST_CASE_METHOD(FlavorFixture, "Cassandra takes N, R and W too") {
  CHECK_THAT(run_for_result("run --flavor cassandra --n 2 --r 1 --w all --nemesis none --ops 50")
                 .at("summary"),
             Contains("RF 2, writes at ALL, reads at ONE"));
}

TEST_CASE_METHOD(FlavorFixture, "a scenario fails when a measure is out of its bounds") {
  CHECK_THAT(run_command("run riak-primary-quorum --nemesis none").out,
             Contains("Expected refused of at least 1"));
  CHECK(run_command("run dynamo-equal-capacity --capacity n1:2").code == 1);
}

TEST_CASE_METHOD(FlavorFixture,
                 "flags that a flavor does not support are rejected before any node starts") {
  const auto [flags, message] = GENERATE(table<std::string, std::string>({
      {"--flavor raik", "did you mean 'riak'"},
      {"--flavor dynamo --pr 2", "--pr: dynamo does not support pr"},
      {"--flavor riak --r 4", "--r: expected one, quorum, all, or an integer from 1 to N (3)"},
      {"--flavor riak --n 6", "--n: the cluster has only 5 nodes"},
      {"--flavor riak --capacity n1:2", "--capacity: riak has equal partitions"},
      {"--flavor riak --workload cas", "needs --flavor cassandra"},
      {"--flavor riak --target cassandra", "use --target sim or local"},
      {"--flavor riak --set allow_mul=true", "did you mean 'allow_mult'"},
      {"--flavor voldemort --bug handoff-unconfirmed", "unknown voldemort bug"},
      {"--workload cart", "needs --flavor dynamo, riak or voldemort"},
      {"--versioning dvv", "Cassandra has only lww"},
      {"--set flavor=riak", "flavor is a flag"},
  }));
  const ProcessResult exit = run_command("run " + flags);
  CHECK(exit.code == 254);
  CHECK_THAT(exit.err, Contains(message));
  CHECK_FALSE(exists(get_path() / "store"));
}

}  // namespace
}  // namespace faultline::testing
