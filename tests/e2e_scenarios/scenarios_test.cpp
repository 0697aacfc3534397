#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "base/files.h"
#include "tests/support/paths.h"
#include "tests/support/program.h"

namespace faultline::testing {
namespace {

using Catch::Contains;
using Json = nlohmann::json;

// The library's tie-tears-row, with another row expected on line 10.
std::string make_altered_scenario() {
  std::string text = read_file(get_source_directory() / "scenarios/tie-tears-row.toml");
  return text.replace(text.find("x = 2, y = 2"), 5, "x = 1");
}

TEST_CASE_METHOD(TestDirectory, "every built-in scenario is reproduced on sim") {
  const ProcessResult exit =
      run_faultline({"suite", "--json", "--seed", GENERATE("1", "2")}, get_path());
  const Json suite = Json::parse(exit.out);
  CHECK(suite.at("scenarios").size() >= 40);
  for (const Json& result : suite.at("scenarios")) {
    INFO(result.dump(2));
    CHECK(result.at("verdict") == "valid");
  }
  CHECK(exit.code == 0);
}

void check_test_scenarios(const std::string& target, const std::vector<std::string>& names) {
  const TestDirectory scratch;
  for (const std::string& name : names) {
    const std::string file = get_source_directory() / "tests/data/scenarios" / (name + ".toml");
    const ProcessResult exit = run_faultline({"run", file, "--target", target}, scratch.get_path());
    INFO(exit.out << exit.err);
    CHECK(exit.code == 0);
  }
}

TEST_CASE("the scenarios in tests/data are reproduced on sim") {
  check_test_scenarios("sim", {"at-most-one", "decommission-resumes", "join-unseen", "pasted-block",
                               "sai-options", "start-after-drain"});
}

TEST_CASE("features, index options and restarts are reproduced on Cassandra", "[cassandra]") {
  check_test_scenarios("cassandra", {"required-features", "sai-options", "start-after-drain"});
}

void check_wrong_row_fails(const std::string& target) {
  const TestDirectory scratch;
  scratch.create_file("1.toml", read_file(get_source_directory() / "scenarios/every-type.toml"));
  scratch.create_file("2.toml", make_altered_scenario());
  const ProcessResult exit = run_faultline({"suite", ".", "--target", target}, scratch.get_path());
  INFO(target << exit.err);
  CHECK(exit.code == 1);
  CHECK_THAT(exit.out, Contains("1 failed, 1 passed") && Contains("step 4, line 10: SELECT x, y") &&
                           Contains("expected: rows = [{ x = 1, y = 2, at = 100 }]") &&
                           Contains("actual:   rows = [{ x = 2, y = 2, at = 100 }]"));
}

TEST_CASE("a wrong row fails, naming its step") { check_wrong_row_fails(GENERATE("sim", "local")); }
TEST_CASE("a wrong row fails on Cassandra", "[cassandra]") { check_wrong_row_fails("cassandra"); }

TEST_CASE_METHOD(TestDirectory, "test.toml in a scenario's run directory reproduces it") {
  const ProcessResult first =
      run_faultline({"run", "failed-write-appears", "--seed", "5", "--json"}, get_path());
  const ProcessResult second =
      run_faultline({"run", "store/latest/test.toml", "--json"}, get_path());
  REQUIRE(first.code == 0);
  Json steps = Json::parse(first.out).at("steps");
  Json repeated = Json::parse(second.out).at("steps");
  CHECK(steps[3]["line"] == 9);
  CHECK(steps[3]["note"] == "n1 has not detected the partition yet");
  for (Json& step : steps) step.erase("line");
  for (Json& step : repeated) step.erase("line");
  CHECK(steps == repeated);
}

TEST_CASE_METHOD(TestDirectory, "a scenario's history has its faults, statements and responses") {
  create_file("kill.toml",
              "format = 1\nsteps = [{ kill = 'n3' }, { cql = 'SELECT key FROM system.local', via = "
              "'n2', at = 'ONE' }]");
  REQUIRE(run_faultline({"run", "kill.toml"}, get_path()).code == 0);
  CHECK_THAT(read_file(get_path() / "store/latest/history.jsonl"),
             Contains(R"("f":"kill","value":{"nodes":["n3"]})") &&
                 Contains(R"("nodes":["n2"],"text":"ONE: SELECT key FROM system.local")") &&
                 Contains(R"(rows = [{ key = \"local\" }])"));
}

TEST_CASE_METHOD(TestDirectory, "check reports the verdict that a scenario's history records") {
  const auto [step, expected_code, expected_text] = GENERATE(table<std::string, int, std::string>({
      {"{ join = 'n4' }, { kill = 'n4' }", 0, "\"valid\""},
      {"{ cql = 'SELEC' }", 1, "The step at line 2 failed"},
      {"{ cql = 'CREATE ROLE r' }", 2, "unsupported"},
  }));
  create_file("test.toml", "format = 1\nsteps = [" + step + "]");
  REQUIRE(run_faultline({"run", "test.toml"}, get_path()).code == expected_code);
  const ProcessResult checked = run_faultline({"check", "store/latest", "--json"}, get_path());
  CHECK(checked.code == expected_code);
  CHECK_THAT(checked.out, Contains(expected_text));

  const std::string history = read_file(get_path() / "store/latest/history.jsonl");
  create_file("truncated.jsonl", history.substr(0, history.size() - 20));
  const ProcessResult truncated = run_faultline({"check", "truncated.jsonl", "--json"}, get_path());
  CHECK(truncated.code == 2);
  CHECK(Json::parse(truncated.out).at("reason") == "cut-off");
}

TEST_CASE_METHOD(TestDirectory, "an error in any file is reported before anything runs") {
  create_file("bad.toml", "format = 1\nsteps = [{ kil = 'n1' }]");
  const ProcessResult exit =
      run_faultline({"suite", "resurrection", "bad.toml", "resurection"}, get_path());
  CHECK(exit.code == 254);
  CHECK_THAT(exit.err,
             Contains("bad.toml:2") && Contains("'kill'?") && Contains("'resurrection'?"));
  CHECK(!exists(get_path() / "store"));
}

TEST_CASE_METHOD(TestDirectory,
                 "an unmet requirement skips a scenario, but a missing capability is an error") {
  create_file("old.toml",
              "format = 1\nrequires = '<4'\nset = { only_in_old = 1 }\nsteps = [{ sleep = 1 }]");
  const ProcessResult single_run = run_faultline({"run", "old.toml"}, get_path());
  CHECK(single_run.code == 2);
  CHECK_THAT(single_run.out, Contains("skipped") && !Contains("not reproduced"));
  CHECK(run_faultline({"suite", "old.toml"}, get_path()).code == 2);
  CHECK(run_faultline({"suite", "old.toml", "tie-tears-row"}, get_path()).code == 0);
  create_file("days.toml", "format = 1\nsteps = [{ sleep = '12d' }]");
  CHECK(run_faultline({"run", "days.toml", "--target", "local"}, get_path()).code == 254);
}

TEST_CASE_METHOD(TestDirectory, "JUnit has a case for each scenario, and escapes user text") {
  create_file("odd.toml",
              "format = 1\ntitle = \"<b>&]]>\\u001B\\uFFFF\"\nsteps = [{ cql = 'no' }]");
  create_file("old.toml", "format = 1\nrequires = '<4'\nsteps = [{ sleep = 1 }]");
  const ProcessResult exit = run_faultline(
      {"suite", "odd.toml", "old.toml", "tie-tears-row", "--junit", "out/junit.xml"}, get_path());
  const std::string xml = read_file(get_path() / "out/junit.xml");
  CHECK_THAT(xml, Contains(R"(tests="3" failures="1" errors="0" skipped="1")") &&
                      Contains("&lt;b&gt;&amp;]]&gt;"));
  CHECK_THAT(xml, !Contains("<b>") && !Contains("\x1B") && !Contains("\xEF\xBF\xBF"));
  CHECK_THAT(exit.out, !Contains("\x1B"));
}

TEST_CASE_METHOD(TestDirectory, "a workload's file is reproduced when what it expects appears") {
  create_file("skew.toml",
              "format = 1\nnemesis = ['clock']\nseed = 1\nexpect = ['lost-write:clock-skew']");
  CHECK(run_faultline({"run", "skew.toml"}, get_path()).code == 0);
  const ProcessResult without_faults =
      run_faultline({"run", "skew.toml", "--nemesis", "none"}, get_path());
  CHECK(without_faults.code == 1);
  CHECK_THAT(without_faults.out, Contains("not found: lost-write:clock-skew"));
}

}  // namespace
}  // namespace faultline::testing
