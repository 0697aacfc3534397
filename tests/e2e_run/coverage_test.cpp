#include <optional>
#include <utility>

#include "tests/e2e_run/run_result.h"

// Tests that a run exercises the behavior that its verdict covers.
namespace faultline::testing {

using nlohmann::json;

TEST_CASE("the clients of a dead node leave the rate to the others") {
  const TestDirectory directory;
  get_run_result(directory, "run --nemesis kill:one --rate 100 --time-limit 1m --seed 1");
  double seconds_down = 0;
  int success_count = 0;
  int unsent_count = 0;
  std::optional<double> kill_time;
  for (const json& event : read_latest_events(directory)) {
    const double time = event.at("time").get<double>() / 1e9;
    if (event.at("f") == "kill") kill_time = time;
    if (!kill_time) continue;
    if (event.at("type") == "ok") ++success_count;
    if (event.value("error", "") == "not-sent") ++unsent_count;
    if (event.at("f") == "start") seconds_down += time - *std::exchange(kill_time, std::nullopt);
  }
  REQUIRE(seconds_down > 20);
  CHECK(success_count / seconds_down > 85);
  CHECK(unsent_count / seconds_down < 5);
}

TEST_CASE("default runs test that quorum reads are monotonic") {
  const TestDirectory directory;
  const std::string test = "run --nemesis partition,clock,kill,admin --seed ";
  const std::string first_seed = GENERATE(as<std::string>(), "1", "1000", "123456");
  const json result =
      get_run_result(directory, test + first_seed + " --test-count 20 --bug async-read-repair");
  REQUIRE(result.at("verdict") == "invalid");
  CHECK(result.at("anomalies").at(0).at("name") == "non-monotonic-read");
  CHECK(get_run_result(directory, test + result.at("seed").dump()).at("verdict") == "valid");
}

TEST_CASE("a full temporary directory fails the harness, which names it") {
  const TestDirectory directory;
  if (TestProcess({"unshare", "-rm", "true"}, directory.get_path()).wait_for_exit().code != 0) {
    WARN("skipped: user namespaces are not available, so no small file system can be mounted");
    return;
  }
  // Full from the start, without a free inode, or filled by the nodes.
  const std::string options = GENERATE(as<std::string>(), "size=4k", "nr_inodes=1", "size=1200k");
  const std::string script =
      R"(mkdir small && mount -t tmpfs -o "$1" none small && TMPDIR=$PWD/small )"
      R"("$2" run --target local --nemesis none --rate 0 --time-limit 10m)";
  const ProcessResult exit =
      TestProcess({"unshare", "-rm", "sh", "-c", script, "sh", options, get_faultline_binary()},
                  directory.get_path())
          .wait_for_exit();
  INFO(options << ": " << exit.err);
  CHECK(exit.code == 255);
  const json result = json::parse(read_file(directory.get_path() / "store/latest/result.json"));
  CHECK(result.at("reason") == "harness-failed");
  CHECK_THAT(result.at("notes").dump(), Catch::Contains((directory.get_path() / "small").string()));
}

}  // namespace faultline::testing
