#include <set>

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "tests/support/paths.h"
#include "tests/support/program.h"

using namespace faultline;
using namespace faultline::testing;
using Catch::Contains;
using nlohmann::json;
using NameSet = std::set<std::string>;

namespace {

ProcessResult run_command(const std::string& command,
                          const std::vector<std::string>& extra_arguments = {}) {
  std::vector<std::string> arguments = split_text(command, ' ');
  arguments.insert(arguments.end(), extra_arguments.begin(), extra_arguments.end());
  return run_faultline(arguments, TestDirectory().get_path());
}

json run_matrix_without_trials(const std::string& flags, int expected_code,
                               const std::vector<std::string>& extra_arguments = {}) {
  const auto exit = run_command("matrix --json --seed 1 " + flags, extra_arguments);
  INFO(exit.err << exit.out.substr(0, 3000));
  REQUIRE(exit.code == expected_code);
  return json::parse(exit.out);
}

json run_matrix(const std::string& flags, int expected_code = 0,
                const std::vector<std::string>& extra_arguments = {}) {
  return run_matrix_without_trials("--trials 32 " + flags, expected_code, extra_arguments);
}

json find_cell(const json& result, const std::string& write, const std::string& read) {
  for (const json& found : result["cells"]) {
    if (found["write"] == write && found["read"] == read) return found;
  }
  FAIL("no cell " << write << " " << read);
  return {};
}

NameSet get_anomaly_names(const json& cell) {
  NameSet names;
  for (const json& anomaly : cell["anomalies"]) names.insert(anomaly["name"]);
  return names;
}

std::string format_pair(const json& choice) {
  return choice["write"].get<std::string>() + " " + choice["read"].get<std::string>();
}

int run_reproduction_command(const json& choice) {
  return run_command(choice["command"].get<std::string>().substr(std::string("faultline ").size()))
      .code;
}

std::string join_help(const json& result) { return join_text(result["help"], "\n"); }

std::string get_sample_path(const std::string& name) {
  return get_source_directory() / "tests/data/rings/samples" / name;
}

const std::string common_levels =
    " --write-consistency local_quorum,quorum,each_quorum,all --read-consistency "
    "local_one,local_quorum,quorum";

}  // namespace

TEST_CASE("three replicas give the textbook's figures, and each anomaly that the model allows") {
  const json result = run_matrix("--forbid stale-read --survive node");
  CHECK(find_cell(result, "ONE", "ONE")["write_availability"] == Approx(0.999999).epsilon(1e-9));
  CHECK(find_cell(result, "QUORUM", "ONE")["write_availability"] == Approx(0.999702).epsilon(1e-9));
  CHECK(find_cell(result, "ONE", "ALL")["read_availability"] == Approx(0.970299).epsilon(1e-9));
  CHECK(find_cell(result, "ONE", "ONE")["worst_stale_chance"] == Approx(2.0 / 3));
  CHECK(find_cell(result, "QUORUM", "ONE")["worst_stale_chance"] == Approx(1.0 / 3));

  CHECK(get_anomaly_names(find_cell(result, "ONE", "ONE")) ==
        NameSet{"stale-read", "own-write-missed", "non-monotonic-read"});
  CHECK(get_anomaly_names(find_cell(result, "ONE", "QUORUM")) ==
        NameSet{"stale-read", "own-write-missed"});
  CHECK(get_anomaly_names(find_cell(result, "ALL", "ONE")) == NameSet{"non-monotonic-read"});
  CHECK(get_anomaly_names(find_cell(result, "QUORUM", "QUORUM")).empty());
  CHECK(find_cell(result, "QUORUM", "QUORUM")["promises"]["stale-read"]["text"] == "guaranteed");
  CHECK_THAT(find_cell(result, "ANY", "ALL")["promises"]["stale-read"]["text"],
             Contains("not seen in"));

  CHECK(format_pair(result["recommendation"]) == "QUORUM QUORUM");
  CHECK_THAT(result["near_miss"]["text"], Contains("when a node is down"));
}

TEST_CASE("across two regions QUORUM has WAN latency and fails without one, unlike LOCAL_QUORUM") {
  const json result =
      run_matrix("--topology eu:3,us:3 --forbid stale-read --survive node" + common_levels);
  const json local = result["writes"][0];
  const json global = result["writes"][1];
  CHECK(local["p50_ms"] < 5);
  CHECK(local["outages"]["dc"]["success_rate"] == 1);
  CHECK(global["p50_ms"] >= 70);
  CHECK(global["outages"]["dc"]["success_rate"] == 0);

  const json gap = find_cell(result, "LOCAL_QUORUM", "LOCAL_QUORUM");
  CHECK(gap["overlap_within_dc"] == 1);
  CHECK(gap["overlap"] == 0);
  CHECK(get_anomaly_names(gap).contains("cross-dc-gap"));
  CHECK_FALSE(get_anomaly_names(gap).contains("own-write-missed"));
  CHECK(gap["staleness"].back()["other_dc"]["count"] == 0);

  CHECK(format_pair(result["recommendation"]) == "EACH_QUORUM LOCAL_QUORUM");
  CHECK(format_pair(result["near_miss"]) == "LOCAL_QUORUM LOCAL_QUORUM");
  CHECK(run_reproduction_command(result["near_miss"]) == 1);
}

TEST_CASE("sessions that roam need stronger levels to see their own writes") {
  const std::string flags = "--topology eu:3,us:3 --forbid own-write-missed" + common_levels;
  CHECK(format_pair(run_matrix(flags)["recommendation"]) == "LOCAL_QUORUM LOCAL_QUORUM");
  const json roaming = run_matrix(flags + " --roam 0.3");
  CHECK(get_anomaly_names(find_cell(roaming, "LOCAL_QUORUM", "LOCAL_QUORUM"))
            .contains("own-write-missed"));
  CHECK(format_pair(roaming["recommendation"]) == "EACH_QUORUM LOCAL_QUORUM");
}

TEST_CASE("requirements that no pair meets get remedies") {
  const json regions =
      run_matrix("--topology eu:3,us:3 --forbid cross-dc-gap --survive dc" + common_levels, 1);
  CHECK(regions["recommendation"].is_null());
  CHECK_THAT(regions["help"][0], Contains("3 datacenters"));
  const std::string few_levels = " --write-consistency one,quorum --read-consistency quorum";
  CHECK_THAT(run_matrix("--forbid lost-update" + few_levels, 1)["help"][0],
             Contains("conditional"));
  CHECK_THAT(run_matrix("--topology dc1:2+1 --forbid stale-read --survive rack" + few_levels,
                        1)["help"][0],
             Contains("a rack for each replica"));
  CHECK(format_pair(run_matrix("--forbid lost-write --survive node" +
                               few_levels)["recommendation"]) == "QUORUM QUORUM");
}

TEST_CASE("clients that fail over need stronger levels to see their own writes") {
  const std::string requirements = " --forbid own-write-missed --survive dc" + common_levels;
  const json two_dcs = run_matrix("--topology eu:3,us:3" + requirements, 1);
  CHECK(two_dcs["recommendation"].is_null());
  CHECK(two_dcs["contradictions"].empty());
  CHECK(find_cell(two_dcs, "LOCAL_QUORUM", "LOCAL_QUORUM")["unmet"] ==
        json{"allows own-write-missed (local-levels)"});
  CHECK(format_pair(two_dcs["near_miss"]) == "QUORUM QUORUM");
  CHECK_THAT(join_help(two_dcs), Contains("3 datacenters") && Contains("fail over"));
  CHECK(format_pair(run_matrix("--topology a:3,b:3,c:3" + requirements)["recommendation"]) ==
        "QUORUM QUORUM");
}

TEST_CASE(
    "if no write survives a datacenter loss, the most durable pair and its lag are reported") {
  const json result = run_matrix(
      "--topology eu:3,us:3 --wan-rtt 80ms --forbid lost-write --survive dc --write-consistency "
      "local_one,local_quorum,three,each_quorum --read-consistency local_one,local_quorum",
      1);
  CHECK(result["recommendation"].is_null());
  CHECK_THAT(join_help(result), Contains("write LOCAL_QUORUM, read LOCAL_QUORUM") &&
                                    Contains("replication lag is at least 40 ms"));
  CHECK(format_pair(result["near_miss"]) == "EACH_QUORUM LOCAL_QUORUM");
}

TEST_CASE("an anomaly that no level stops gets its remedy, and no pair") {
  const auto [forbidden, remedy] =
      GENERATE(std::pair{"resurrection", "within gc_grace_seconds"},
               std::pair{"resurrection:gc-grace-passed,stale-read", "within gc_grace_seconds"},
               std::pair{"non-linearizable", "use SERIAL"},
               std::pair{"non-monotonic-read:clock-skew", "Keep clocks closer"});
  const json result =
      run_matrix(std::string("--survive node --forbid ") + forbidden + common_levels, 1);
  CHECK(result["recommendation"].is_null());
  CHECK(result["near_miss"].is_null());
  CHECK_THAT(join_help(result), Contains(remedy));
}

TEST_CASE("SERIAL is advised only where it survives the outages") {
  const std::string anomaly = GENERATE("non-linearizable", "lost-update");
  const auto get_help = [&](const std::string& flags) {
    return join_help(run_matrix(
        flags + " --write-consistency quorum --read-consistency quorum --forbid " + anomaly, 1));
  };
  CHECK_THAT(get_help("--topology eu:3,us:3 --survive dc"),
             Contains("SERIAL cannot survive the loss of one of two datacenters") &&
                 Contains("With 3 datacenters") && !Contains("use SERIAL"));
  CHECK_THAT(get_help("--topology dc1:2+1 --survive rack"),
             Contains("when a rack is down") && Contains("a rack for each replica"));
  CHECK_THAT(get_help("--topology a:1,b:1,c:1 --survive dc"), !Contains("majority"));
}

TEST_CASE("with periodic sync, a write on one replica does not survive a crash") {
  const std::string levels =
      " --write-consistency one,quorum --read-consistency one --set commitlog_sync=";
  CHECK(run_matrix("--forbid lost-write" + levels + "periodic")["recommendation"]["write"] ==
        "QUORUM");
  CHECK(run_matrix("--forbid lost-write" + levels + "batch")["recommendation"]["write"] == "ONE");
  CHECK_THAT(join_help(run_matrix("--rf 1 --forbid lost-write" + levels + "periodic", 1)),
             Contains("commitlog_sync set to batch"));
  run_matrix("--forbid lost-write:unsynced-commit-log" + levels + "periodic", 1);
  run_matrix("--forbid lost-write:unsynced-commit-log" + levels + "batch", 0);
}

TEST_CASE("a read sees a write that one replica has lost only if they share another") {
  const json result = run_matrix("--forbid stale-read:replica-lost" + common_levels);
  CHECK(find_cell(result, "QUORUM", "QUORUM")["unmet"][0] == "allows stale-read (replica-lost)");
  CHECK(format_pair(result["recommendation"]) == "ALL QUORUM");
}

TEST_CASE("a matrix counts the node of its ring that is down") {
  const std::string flags =
      "--forbid stale-read --write-consistency quorum,all --read-consistency "
      "one,quorum --read-fraction 1 --ring " +
      get_sample_path("ring-one-down.txt");
  const json result = run_matrix(flags);
  CHECK(format_pair(result["recommendation"]) == "QUORUM QUORUM");
  CHECK_THAT(result["recommendation"]["text"], Contains("a node stops writes and reads"));
  CHECK(find_cell(result, "QUORUM", "QUORUM")["failures_survived"] == 0);
  CHECK_THAT(find_cell(result, "ALL", "ONE")["unmet"][0], Contains("on the ring as it is now"));
  CHECK_THAT(join_text(result["notes"], "\n"), Contains("10.1.0.2 is down"));
  CHECK_THAT(join_help(run_matrix(flags + " --survive node", 1)),
             Contains("Once every node is up"));
}

TEST_CASE("a matrix reads status and describering") {
  const std::string flags = "--write-consistency quorum --read-consistency quorum --ring ";
  const json status = run_matrix(flags + get_sample_path("status.txt"));
  CHECK(status["cells"][0]["survives"] == json{{"node", true}, {"rack", false}, {"dc", false}});
  CHECK(run_matrix(flags + get_sample_path("describering.txt"))["cluster"] ==
        "east:1+1 with RF east:1");
}

TEST_CASE("a topology that is too large to simulate has a matrix, and no run") {
  run_matrix("--topology dc1:1000 --write-consistency quorum --read-consistency quorum");
  const ProcessResult run = run_command("run --topology dc1:1000");
  CHECK(run.code == 254);
  CHECK_THAT(run.err, Contains("the limit of --target sim is 250"));
}

TEST_CASE("a key-value write on one replica is lost with its node") {
  const ProcessResult exit =
      run_command("matrix --json --seed 1 --flavor voldemort --forbid lost-write --survive node");
  for (const json& row : json::parse(exit.out).at("rows").get<json::array_t>()) {
    if (row["flags"] == "--w 1 --r 1") CHECK(row["shortfalls"] == json{"allows lost-write"});
  }
  CHECK_THAT(exit.out, Contains(R"("recommendation": "--w 2)"));
}

TEST_CASE("a key-value flavor gets the same report, with a command that reproduces a rejection") {
  const json result = run_matrix_without_trials(
      "--flavor riak --forbid stale-read --survive node --write-consistency 2 --read-consistency "
      "one,quorum",
      0);
  CHECK(result["cells"].size() == 3);
  CHECK(result["recommendation"] == "--w 2 --r 2 --pw 2 --pr 2");
  CHECK(result["recommended"]["write"] == "W=2 PW=2");
  CHECK(find_cell(result, "W=2 PW=2", "R=2 PR=2")["promises"]["stale-read"]["text"] ==
        "guaranteed");
  CHECK(find_cell(result, "W=2", "R=2")["stale_reads_by"] == "sloppy-quorum");
  CHECK(get_anomaly_names(find_cell(result, "W=2", "R=2")).contains("stale-read"));
  CHECK(result["near_miss"]["flags"] == "--w 2 --r 1");
  CHECK(run_reproduction_command(result["near_miss"]) == 1);
}

TEST_CASE("a key-value matrix names what no quorum prevents, and reports a planted bug") {
  const std::string levels = " --write-consistency 2 --read-consistency 2";
  const json sloppy =
      run_matrix_without_trials("--flavor dynamo --forbid stale-read,lost-update" + levels, 1);
  CHECK_THAT(join_help(sloppy), Contains("No pair prevents stale-read (sloppy-quorum)"));
  CHECK(sloppy["contradictions"].empty());
  CHECK_THAT(join_text(sloppy["notes"], "\n"), Contains("lost-update was not tested"));
  const json faulty =
      run_matrix_without_trials("--flavor voldemort --bug quorum-off-by-one" + levels, 1);
  CHECK_THAT(join_text(faulty["contradictions"], "\n"), Contains("which the model rules out"));
}

TEST_CASE("a measurement that contradicts the model is forbidden") {
  const json result =
      run_matrix("--bug quorum-off-by-one --write-consistency quorum --read-consistency quorum", 1);
  CHECK(result["cells"][0]["anomalies"][0]["allowed"] == false);
  CHECK_FALSE(result["contradictions"].empty());
}

TEST_CASE("a matrix for a user's ring evaluates that ring's racks") {
  const std::string flags =
      "--forbid stale-read --survive rack --write-consistency quorum --read-consistency quorum "
      "--ring " +
      (get_source_directory() / "tests/data/rings/uneven-racks/ring.txt").string();
  run_matrix(flags, 0, {"--replication", "{'class': 'NetworkTopologyStrategy', 'eu': 3}"});
  const json simple = run_matrix(
      flags, 1, {"--replication", "{'class': 'SimpleStrategy', 'replication_factor': 3}"});
  CHECK(simple["contradictions"].empty());
  CHECK_THAT(simple["help"][0], Contains("NetworkTopologyStrategy"));
}

TEST_CASE("invalid matrix flags are rejected") {
  CHECK_THAT(run_command("matrix --survive rak").err, Contains("did you mean 'rack'"));
  CHECK_THAT(run_command("matrix --read-consistency one,any").err,
             Contains("not a consistency level for plain reads"));
  CHECK_THAT(run_command("matrix --rf 2 --write-consistency three").err,
             Contains("needs more replicas"));
  CHECK_THAT(run_command("matrix --write-consistency 2").err,
             Contains("expected a consistency level, got 2"));
  CHECK_THAT(run_command("matrix --flavor riak --read-consistency 4").err,
             Contains("--read-consistency:"));
  CHECK_THAT(run_command("matrix --flavor riak --trials 8").err,
             Contains("--trials: requires --flavor cassandra"));
}

TEST_CASE("real Cassandra shows the same anomalies in the same cells", "[.long]") {
  const json real = run_matrix("--target cassandra");
  const json simulated = run_matrix("");
  for (const json& expected : simulated["cells"]) {
    INFO(format_pair(expected));
    CHECK(get_anomaly_names(find_cell(real, expected["write"], expected["read"])) ==
          get_anomaly_names(expected));
  }
}
