#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "base/text.h"
#include "tests/support/paths.h"
#include "tests/support/program.h"

namespace faultline::testing {
namespace {

using Catch::Contains;
using nlohmann::json;

struct CommandOutcome {
  int code;
  json result;

  // The first anomaly of that name, and of that cause if one is given; or null.
  json find_anomaly(std::string_view name, std::string_view cause = "") const {
    for (const json& found : result.at("anomalies")) {
      if (found["name"] == name && (cause.empty() || found["cause"] == cause)) return found;
    }
    return nullptr;
  }
  bool has_anomaly(std::string_view name, std::string_view cause = "") const {
    return !find_anomaly(name, cause).is_null();
  }
};

CommandOutcome run_json_command(const TestDirectory& directory, const std::string& arguments) {
  const ProcessResult exit =
      run_faultline(split_text(arguments + " --json", ' '), directory.get_path());
  INFO(arguments << "\n" << exit.err);
  REQUIRE(exit.code <= 2);
  return {exit.code, json::parse(exit.out)};
}

// Flags for a short run on each target.
const std::string on_sim = " --seed 1";
const std::string on_local = " --seed 1 --target local --time-limit 6 --nemesis-interval 3";
const std::string on_cassandra =
    " --seed 1 --target cassandra --time-limit 15 --nemesis-interval 8";

const std::string at_one = " --read-consistency one --write-consistency ONE";

}  // namespace

TEST_CASE("quorums hold under partitions and kills") {
  const TestDirectory directory;
  const CommandOutcome run = run_json_command(
      directory, "run --nemesis partition,kill" + GENERATE(on_sim, on_local, on_cassandra));
  CHECK(run.code == 0);
  // Under the stock commit log, a kill may lose the last writes.
  for (const json& anomaly : run.result["anomalies"]) {
    CHECK(anomaly["cause"] == "unsynced-commit-log");
  }
  CHECK(run.result["faults"]["partition"] > 0);
  CHECK(run.result["faults"]["kill"] > 0);
}

TEST_CASE("reads at ONE are stale and non-monotonic, which is allowed unless forbidden") {
  const TestDirectory directory;
  const CommandOutcome run = run_json_command(
      directory, "run --nemesis partition" + at_one + GENERATE(on_sim, on_local, on_cassandra));
  CHECK(run.code == 0);
  CHECK(run.has_anomaly("stale-read", "levels-do-not-overlap"));
  CHECK(run.has_anomaly("non-monotonic-read", "levels-do-not-overlap"));
  CHECK(run_json_command(directory, "check store/latest").result["anomalies"] ==
        run.result["anomalies"]);
  CHECK(run_json_command(directory, "check store/latest --forbid all").code == 1);
}

TEST_CASE("a skewed clock loses writes, whichever side makes the timestamps") {
  const TestDirectory directory;
  const CommandOutcome run =
      run_json_command(directory, "run --nemesis clock --timestamps " +
                                      GENERATE("client" + on_sim, "server" + on_sim,
                                               "server" + on_local, "server" + on_cassandra));
  CHECK(run.code == 0);
  REQUIRE(run.has_anomaly("lost-write", "clock-skew"));
  CHECK_THAT(
      run.find_anomaly("lost-write", "clock-skew")["witnesses"][0]["text"].get<std::string>(),
      Catch::Matches(".*timestamp.* [0-9]{16}.*timestamp.* [0-9]{16}.*"));
}

TEST_CASE("deleted values come back only after gc_grace") {
  const TestDirectory directory;
  const std::string test = "run --workload delete --nemesis partition,admin" + on_sim;
  const CommandOutcome short_grace =
      run_json_command(directory, test + " --set gc_grace_seconds=2");
  CHECK(short_grace.code == 0);
  CHECK(short_grace.has_anomaly("resurrection", "gc-grace-passed"));
  const CommandOutcome default_grace = run_json_command(directory, test);
  CHECK(default_grace.code == 0);
  CHECK_FALSE(default_grace.has_anomaly("resurrection"));
}

TEST_CASE("a local quorum leaves a gap of half the round trip, and EACH_QUORUM closes it") {
  const TestDirectory directory;
  const std::string test = "run --workload cross-dc --nemesis none --wan-rtt 200ms" + on_sim;
  const json gap = run_json_command(directory, test).find_anomaly("cross-dc-gap", "local-levels");
  CHECK(gap.at("duration_seconds").at("max").get<double>() == Approx(0.1).margin(0.03));
  const CommandOutcome closed =
      run_json_command(directory, test + " --write-consistency each_quorum");
  CHECK(closed.code == 0);
  CHECK_FALSE(closed.has_anomaly("cross-dc-gap"));
}

TEST_CASE("concurrent LWTs on one replica complete each other's proposals at commit level ANY") {
  const TestDirectory directory;
  const CommandOutcome run =
      run_json_command(directory,
                       "run --workload cas --rf 1 --write-consistency any --nemesis none "
                       "--set commitlog_sync=periodic --rate 0 --ops 5000 --seed 1");
  CHECK(run.code == 0);
  CHECK(run.result["ops"]["ok"] > 4000);
}

TEST_CASE("a seed repeats a simulated run byte for byte, and so does its test.toml") {
  const TestDirectory directory;
  const auto run_and_read_history = [&](const std::string& arguments) {
    run_json_command(directory, arguments);
    return read_file(directory.get_path() / "store/latest/history.jsonl");
  };
  const auto strip_header = [](const std::string& history) {
    return history.substr(history.find('\n'));
  };
  const std::string test = "run --nemesis all --set read_repair=none --seed ";
  const std::string other = run_and_read_history(test + "6");
  const std::string first = run_and_read_history(test + "5");
  CHECK((run_and_read_history(test + "5") == first));
  CHECK((strip_header(run_and_read_history("run store/latest/test.toml")) == strip_header(first)));
  CHECK((strip_header(other) != strip_header(first)));
}

TEST_CASE("an invalid flag is rejected before any node starts") {
  const TestDirectory directory;
  const auto [flags, message] = GENERATE(table<std::string, std::string>({
      {"--nemisis kill", "did you mean '--nemesis'"},
      {"--workload regster", "did you mean 'register'"},
      {"--time-limit soon", "--time-limit: 'soon' is not a duration"},
      {"--read-consistency any", "not a consistency level for plain reads"},
      {"--rf 2 --write-consistency three", "THREE needs more replicas"},
      {"--set gc_grace_second=2", "did you mean 'gc_grace_seconds'"},
      {"--set gc_grace_seconds=2;DROP", "is not an integer"},
      {"--set default_time_to_live=5", "expected 0, got 5"},
      {"--forbid stale-read:skew", "unknown cause"},
      {"--target local --nemesis power-loss", "does not support power-loss"},
  }));
  const ProcessResult exit = run_faultline(split_text("run " + flags, ' '), directory.get_path());
  CHECK(exit.code == 254);
  CHECK_THAT(exit.err, Contains(message));
  CHECK_FALSE(exists(directory.get_path() / "store"));
}

TEST_CASE("a hunt finds nothing in the bundled server, and reports its coverage") {
  const TestDirectory directory;
  const CommandOutcome hunt = run_json_command(directory, "hunt --seeds 200");
  INFO(hunt.result.dump(1));
  CHECK(hunt.code == 0);
  CHECK(hunt.result["seeds"] == 200);
  for (const char* path : {"read-repair", "hint-replay", "purge"})
    CHECK(hunt.result["paths"][path] > 0);
}

TEST_CASE("shards split a hunt's seeds") {
  const TestDirectory directory;
  const auto count_successes = [&](const std::string& shard) {
    return run_json_command(directory, "hunt --seeds 7 --shard " + shard)
        .result["ops"]["ok"]
        .get<int>();
  };
  CHECK(count_successes("0/2") + count_successes("1/2") == count_successes("1/1"));
  CHECK(count_successes("2/2") == count_successes("0/2"));
}

TEST_CASE("a hunt targets a rare anomaly that the user forbids") {
  const TestDirectory directory;
  const CommandOutcome hunt =
      run_json_command(directory, "hunt --workload wide --forbid missed-row --seeds 3");
  CHECK(hunt.code == 1);
  CHECK(hunt.result["anomalies"][0]["cause"] == "filter-split-row");
}

TEST_CASE("a hunt shrinks a planted bug to a scenario that shows it, and only with the bug") {
  const TestDirectory directory;
  const std::string bug =
      GENERATE(as<std::string>(), "quorum-off-by-one", "hint-gets-new-timestamp",
               "early-tombstone-purge", "local-quorum-counts-remote", "ack-before-sync",
               "purge-ignores-memtable", "digest-ignores-tombstones", "paxos-forgets-promise",
               "write-skips-pending-replica", "repair-skips-range");
  INFO(bug);
  const CommandOutcome hunt = run_json_command(directory, "hunt --bug " + bug);
  REQUIRE(hunt.code == 1);
  const std::string scenario = hunt.result["scenario"];
  const CommandOutcome with_bug = run_json_command(directory, "run " + scenario + " --bug " + bug);
  CHECK(with_bug.code == 0);
  CHECK(with_bug.result.at("steps").size() <= 14);
  CHECK(run_json_command(directory, "run " + scenario).code == 1);
}

}  // namespace faultline::testing
