#include <catch2/catch.hpp>

#include "config/toml_file.h"
#include "scenario_engine/execution/script_interpreter.h"
#include "scenario_engine/expected_anomalies.h"
#include "scenario_engine/scenario.h"
#include "scenario_engine/script/cql_text.h"
#include "scenario_engine/script/requirements.h"
#include "scenario_engine/script/verbs.h"
#include "scenario_engine/script/writer.h"
#include "tests/support/paths.h"
#include "topology/layout.h"

namespace faultline::scenario {
namespace {

Scenario load_scenario_text(const std::string& text, const Arguments& command_line_flags = {}) {
  const testing::TestDirectory directory;
  return load_scenario(directory.create_file("test.toml", text), command_line_flags);
}

std::string make_scenario_text(const std::string& steps) {
  return "format = 1\nsteps = [\n" + steps + "\n]";
}

const std::string all_step_types_text = R"(format = 1
title = "A \"title\"\nof two lines\u001B"
topology = "eu:2+1,us:1"
rf = "eu:2,us:1"
wan-rtt = "10ms"
set = { cas_contention_timeout = "1800ms", commitlog_sync = "batch", hinted_handoff_enabled = false, max_hint_window = "5s" }
requires = { versions = ["4.1", ">=5"], features = ["kill"] }
steps = [
  { cql = "a", via = "n2", at = "ONE", serial = "LOCAL_SERIAL", reach = ["n1"], timestamp = -5, page_size = 2, applied = true, rows = [{ "a b" = [1.5, {}] }], note = "so" },
  { cql = "b", timestamp = "-5s", one_of = [{}, { error = "syntax" }], repeat = 2, eventually = "3s" },
  { parallel = [{ sleep = "1d" }, { steps = [{ settle = "all" }, { heal = "all" }] }], applied = 0 },
  { steps = [{ cql = "c" }], applied = { least = 1, most = 2 } },
  { partition = [["n1"], ["n2", "n3"], ["n4"]] },
  { drop = ["write", "hint"], from = "n1", to = ["n2", "n3"] },
  { delay = "1s", kind = "read", jitter = "5ms" },
  { loss = 30 },
  { bandwidth = 2000, from = "n1", name = "slow" },
  { links = [{ loss = 5, delay = "1ms", to = "n2" }, { drop = "hint" }], name = "slow" },
  { heal = "slow", wait = false },
  { client-skew = "n2", by = "2s" },
  { pause = "all" },
  { resume = "all" },
  { skew = "n1", by = "-1500ms" },
  { disk = "n1", fault = "flipped-bits" },
  { flush = "all" },
  { compact = "n1" },
  { cleanup = "n1" },
  { repair = "n1", fails = true },
  { replay-batchlog = "n1" },
  { rebuild = "n4", from = "eu" },
  { drain = "n2" },
  { kill = "n2" },
  { start = "n2", dc = "us", rack = "r", set = { max_hint_window = "1s" } },
  { power-loss = ["n2", "n3"] },
  { wipe = "n2" },
  { replace = "n2" },
  { removenode = "n3" },
  { join = "n5", dc = "asia", rack = "rack1", token = [1, 2], bootstrap = false },
  { decommission = "n5" },
]
)";

TEST_CASE("a script round-trips through TOML") {
  const Script script = load_scenario_text(all_step_types_text).script;
  CHECK(to_toml(script) == all_step_types_text);
  for (const VerbSyntax& verb : get_verbs()) {
    CAPTURE(verb.name);
    CHECK(std::ranges::any_of(flatten_steps(script.steps),
                              [&](const Step* step) { return &get_verb(*step) == &verb; }));
  }
}

TEST_CASE("parsing ignores BOM, line endings, key case and table style") {
  const std::string clean = to_toml(
      load_scenario_text(make_scenario_text(R"({ cql = "a", at = "LOCAL_ONE", via = "n2" })"))
          .script);
  CHECK(to_toml(load_scenario_text(
                    "\xEF\xBB\xBF"
                    "Format = '1'\r\n\r\n[[Steps]]\r\nCQL = 'a'\r\nAt = 'local-one'\r\nvia = 'N2'")
                    .script) == clean);
  CHECK(to_toml(load_scenario_text(
                    make_scenario_text("{ cql = 'a',\n at = 'LOCAL_ONE',\n via = ['n2'], }"))
                    .script) == clean);
}

TEST_CASE("an invalid step is rejected with its line") {
  const auto [steps, expected_error] = GENERATE(table<std::string, std::string>({
      {R"({ partiton = ["n1", "n2"] })",
       ":3: steps: unknown verb 'partiton'; did you mean 'partition'?"},
      {R"({ cql = "a", row = [] })", ":3: unknown key 'row'; did you mean 'rows'?"},
      {R"({ cql = "a", kill = "n1" })", "both 'cql' and 'kill'"},
      {R"({ cql = "a", at = "QUORUM", AT = "ONE" })", "the same key"},
      {R"({ cql = "a", via = "n4" })", ":3: via: there is no 'n4'"},
      {R"({ cql = "a", error = "timeout" })", ":3: error: unknown error"},
      {R"({ cql = "a", error = "invalid", rows = [] })", "use one_of"},
      {R"({ cql = "a", rows = [1] })", "expected a table of column values"},
      {R"({ cql = " " })", "empty"},
      {R"({ cql = "a", timestamp = 1e3 })", ":3: timestamp: expected an integer"},
      {R"({ cql = "; -- nothing" })", "empty"},
      {R"({ cql = "CONSISTENCY ONE; SELECT v FROM t" })",
       ":3: cql: 'CONSISTENCY ONE' is a command"},
      {R"({ steps = { cql = "a" }, applied = { least = 2, most = 1 } })", ":3: most: "},
      {R"({ start = "n1", rack = "r" })", "n1 is running at this step"},
      {"{ drain = 'n1' },\n{ wipe = 'n1' }", "n1 is running at this step"},
      {"{ kill = 'n1' },\n{ cql = 'a' }", ":4: cql: n1 is dead at this step"},
      {R"({ replace = "n1" })", "kill it first"},
      {"{ decommission = 'n2' },\n{ flush = 'n2' }", "n2 has left"},
      {R"({ join = "n5" })", "the next node to join is n4"},
      {R"({ join = "n4", rack = "a\nb=c" })", "a name may contain only"},
      {R"({ join = "n4", repeat = 2 })", "cannot be repeated"},
      {R"({ partition = ["n1", ["n1", "n2"]] })", "n1 is on two sides"},
      {R"({ sleep = "-1s" })", "negative"},
      {R"({ skew = "n1" })", "'by' is missing"},
      {"{ kill = 'n1' },\n{ start = 'n1', set = { no_such = 1 } }", "test.toml:4: "},
      {R"({ cql = "a" )", "this is not TOML"},
      {"", "expected at least one step"},
  }));
  CHECK_THROWS_WITH(load_scenario_text(make_scenario_text(steps)), Catch::Contains(expected_error));
}

TEST_CASE("a file's format, size and nesting are checked") {
  CHECK_THROWS_WITH(load_scenario_text("steps = []"), Catch::Contains("format = 1"));
  CHECK_THROWS_WITH(load_scenario_text("format = 2"), Catch::Contains("reads format 1, not 2"));
  CHECK_THROWS_AS(load_scenario_text("a = " + std::string(100'000, '[')), InputError);
  std::string dotted;
  for (int part = 0; part < 100'000; ++part) dotted += "a.";
  CHECK_THROWS_WITH(load_scenario_text(dotted + "a = 1"), Catch::Contains("limit"));
}

TEST_CASE("command-line flags override the file, setting by setting") {
  Arguments command_line_flags;
  command_line_flags.add_value("set", "max_hint_window=9s");
  command_line_flags.add_value("seed", "7");
  const std::string text =
      "seed = 3\nset = { max_hint_window = '1s', hinted_handoff_enabled = false }\n" +
      make_scenario_text("{ sleep = 1 }");
  const ClusterConfig config = load_scenario_text(text, command_line_flags).cluster_config;
  CHECK(config.seed == 7);
  CHECK(config.settings == Settings{{"cas_contention_timeout", "1800ms"},
                                    {"commitlog_sync", "batch"},
                                    {"dynamic_snitch", "false"},
                                    {"hinted_handoff_enabled", "false"},
                                    {"max_hint_window", "9s"}});
  command_line_flags.add_value("rate", "5");
  CHECK_THROWS_WITH(load_scenario_text(text, command_line_flags),
                    Catch::Contains("--rate: this flag applies only to a workload"));
}

TEST_CASE("versions are compared to the requirement's precision") {
  const auto is_satisfied = [](const std::string& bounds) {
    return !find_unmet_requirement({.versions = {bounds}}, {.version = "5.0.9"});
  };
  for (const char* bounds : {"5", "5.0.x", ">=4.1, <5.1", "<=5.0", ">5.0.8", "!=4"})
    CHECK(is_satisfied(bounds));
  for (const char* bounds : {"4.1", ">5.0", "<5", ">=5.0.10", ">=4, <5.0.9"})
    CHECK(!is_satisfied(bounds));
  CHECK_THROWS_AS(read_requirements(TomlValue::make_text("=>5")), InputError);
}

// On the bundled server, after a step that creates the table t.
Result run_steps_on_table(const std::string& steps) {
  const std::string table = "{ cql = 'CREATE TABLE t (k int PRIMARY KEY, v int)' },\n";
  return run_script(load_scenario_text(make_scenario_text(table + steps)).script, {});
}

TEST_CASE("the first failing step ends the script") {
  const Result result = run_steps_on_table(R"toml(
      { cql = "INSERT INTO t (k, v) VALUES ($i, $i)", repeat = 3 },
      { cql = "SELECT v FROM t WHERE k = $i", rows = [{ v = "$i" }], repeat = 5 },
      { kill = "n1" })toml");
  CHECK(result.verdict == Verdict::invalid);
  CHECK(result.get_steps()[2].execution_count == 4);
  CHECK(result.get_steps()[2].outcome == "rows = [] (0 rows, not 1), in iteration 4");
  CHECK(result.get_steps()[3].state == StepResult::StepStatus::not_reached);
}

TEST_CASE("each kind of expectation passes on a match and fails on a mismatch") {
  const auto [passing_steps, failing_steps] = GENERATE(table<std::string, std::string>({
      {"{ cql = 'SELEC', error = 'syntax' }", "{ cql = 'SELEC', error = 'invalid' }"},
      {"{ cql = 'SELECT v FROM t', rows = [] }", "{ cql = 'TRUNCATE t', rows = [] }"},
      {"{ cql = 'SELEC', one_of = [{}, { error = 'syntax' }] }",
       "{ cql = 'SELEC', one_of = [{}, { rows = [] }] }"},
      {"{ cql = 'DELETE FROM t WHERE k = 1 IF EXISTS', applied = false }",
       "{ cql = 'DELETE FROM t WHERE k = 1', applied = false }"},
      {"{ applied = 1, steps = { cql = 'INSERT INTO t (k) VALUES (1) IF NOT EXISTS', repeat = 2 } "
       "}",
       "{ applied = 1, steps = { cql = 'INSERT INTO t (k) VALUES ($i) IF NOT EXISTS', repeat = 2 } "
       "}"},
      {"{ kill = 'n3' }, { repair = 'n1', fails = true }", "{ repair = 'n1', fails = true }"},
      {"{ kill = 'n3' }, { cql = 'SELECT v FROM t', at = 'ALL', error = 'unavailable', eventually "
       "= '60s' }",
       "{ kill = 'n3' }, { cql = 'SELECT v FROM t', at = 'ALL', error = 'unavailable', eventually "
       "= '1s' }"},
      {"{ parallel = [[{ sleep = 1 }, { cql = 'SELECT k FROM t', rows = [{ k = 1 }] }], { cql = "
       "'INSERT INTO t (k) VALUES (1)' }] }",
       "{ steps = [[{ sleep = 1 }, { cql = 'SELECT k FROM t', rows = [{ k = 1 }] }], { cql = "
       "'INSERT INTO t (k) VALUES (1)' }] }"},
      {"{ loss = 100, to = 'n2' }, { heal = 'all' }, { cql = 'SELECT v FROM t', at = 'ALL' }",
       "{ loss = 100, to = 'n2' }, { cql = 'SELECT v FROM t', at = 'ALL' }"},
  }));
  CAPTURE(passing_steps, failing_steps);
  CHECK(run_steps_on_table(passing_steps).verdict == Verdict::valid);
  CHECK(run_steps_on_table(failing_steps).verdict == Verdict::invalid);
}

TEST_CASE("settle completes with one-way or indirect connectivity") {
  const std::string fault =
      GENERATE("{ drop = 'all', from = 'n1' }", "{ partition = ['n1', 'n3'] }", "{ pause = 'n2' }",
               "{ drain = 'n2' }");
  CHECK(run_steps_on_table(
            fault + ", { settle = 'all' }, { resume = 'all' }, { start = 'all' }, { heal = 'all' },"
                    "{ cql = 'SELECT v FROM t', at = 'ALL' }")
            .verdict == Verdict::valid);
}

TEST_CASE("a feature that the bundled server lacks gives an unknown verdict") {
  const Result result = run_steps_on_table(
      "{ cql = 'CREATE MATERIALIZED VIEW w AS SELECT * FROM t WHERE k IS NOT NULL "
      "AND v IS NOT NULL PRIMARY KEY (v, k)', error = 'invalid' }");
  CHECK(result.verdict == Verdict::unknown);
  CHECK(result.reason == Reason::unsupported);
}

TEST_CASE("a block is split only at the semicolons that end statements") {
  const std::string statement =
      GENERATE(as<std::string>(), "INSERT INTO t (k, v) VALUES (1, 'a;''b; -- c')",
               R"(SELECT "a;""b" FROM t)", "CREATE FUNCTION f AS $$ return ';'; $$",
               "SELECT /* a; it's */ v -- b; it's\r\n FROM $keyspace.t // c;\n LIMIT $i",
               "begin unlogged batch DELETE FROM t WHERE k = 'apply batch;'; DELETE FROM t WHERE k "
               "= 2; Apply /* ; */ Batch");
  CHECK(split_statements(statement) == std::vector{statement});
  CHECK(split_statements("-- it's first;\n" + statement + ";;\r\n" + statement + "; /* last; */") ==
        std::vector{statement, statement});
}

TEST_CASE("an unclosed string, comment or batch is left for the server to reject") {
  const std::string remainder =
      GENERATE(as<std::string>(), "b 'c; d", "b /* c; d", "b $$ c; d", "BEGIN BATCH c; d;");
  CHECK(split_statements("a; " + remainder) == std::vector<std::string>{"a", remainder});
}

TEST_CASE("a block's options apply to each statement, and its expectation to the last") {
  const Script script =
      load_scenario_text(
          make_scenario_text(
              "{ cql = 'a; b;', at = 'ONE', rows = [], repeat = 2 }, { cql = 'c; ' }"))
          .script;
  CHECK(
      format_inline_toml(to_table(script.steps[0])) ==
      R"({ steps = [{ cql = "a", at = "ONE" }, { cql = "b", at = "ONE", rows = [] }], repeat = 2 })");
  CHECK(script.steps[1].statement.text == "c; ");
  CHECK(run_steps_on_table("{ cql = 'SELEC; SELECT v FROM t', rows = [] }").verdict ==
        Verdict::invalid);
}

TEST_CASE(
    "applied counts conditional statements, with those of unknown outcome only for a number") {
  const std::string applies = "{ cql = 'INSERT INTO t (k) VALUES ($i) IF NOT EXISTS', repeat = 2 }";
  const std::string times_out =
      "{ cql = 'DELETE FROM t WHERE k = 9 IF EXISTS', reach = [], error = 'write-timeout' }";
  const std::string unconditional =
      "{ cql = 'DELETE FROM t WHERE k = 9 /* IF */', reach = [], error = 'write-timeout' }";
  const auto is_reproduced = [&](const std::string& count, const std::string& step) {
    return run_steps_on_table("{ applied = " + count + ", steps = [" + applies + ", " + step +
                              "] }")
               .verdict == Verdict::valid;
  };
  for (const char* count : {"2", "3", "{ most = 2 }", "{ least = 2 }", "{ least = 1, most = 3 }"}) {
    CHECK(is_reproduced(count, times_out));
  }
  for (const char* count : {"1", "4", "{ most = 1 }", "{ least = 3 }"})
    CHECK_FALSE(is_reproduced(count, times_out));
  CHECK_FALSE(is_reproduced("3", unconditional));
}

TEST_CASE(
    "a required feature is enabled under the version's name, unless its setting is specified") {
  const Requirements views{.features = {"kill", "materialized-views"}};
  CHECK(get_required_settings(views, {.version = "5.0.9"}, {}) ==
        Settings{{"materialized_views_enabled", "true"}});
  CHECK(get_required_settings(views, {.version = "4.0.17"}, {}) ==
        Settings{{"enable_materialized_views", "true"}});
  CHECK(get_required_settings(views, {.version = "5.0.9"}, {{"enable_materialized_views", "true"}})
            .empty());

  const std::string header = "target = 'cassandra'\nrequires = 'paxos-v2'\n";
  CHECK(load_scenario_text(header + make_scenario_text("{ sleep = 1 }"))
            .cluster_config.settings.at("paxos_variant") == "v2");
  CHECK(load_scenario_text(header + "format = 1").flags.get_values("set").back() ==
        "paxos_variant=v2");
  const std::string upgrade =
      make_scenario_text("{ kill = 'n1' }, { start = 'n1', set = { paxos_variant = 'v2' } }");
  CHECK_FALSE(
      load_scenario_text(header + upgrade).cluster_config.settings.contains("paxos_variant"));
}

TEST_CASE("an expected anomaly does not make an inconclusive run valid") {
  const bool allowed = GENERATE(true, false);
  const Reason reason = GENERATE(Reason::none, Reason::not_recovered, Reason::fault_not_injected);
  Result result{{.verdict = Verdict::valid}};
  if (reason != Reason::none) merge_verdicts(result, Verdict::unknown, reason);
  if (!allowed) merge_verdicts(result, Verdict::invalid, Reason::anomaly);
  result.anomalies.push_back({.name = "stale-read", .allowed = allowed});
  check_expected_anomalies({"stale-read"}, result);
  const bool is_proved =
      reason == Reason::none || (!allowed && reason == Reason::fault_not_injected);
  CHECK(result.verdict == (is_proved ? Verdict::valid : Verdict::unknown));
  CHECK(result.reason == (is_proved ? Reason::none : reason));
}

TEST_CASE("text that the bundled server cannot analyze is reported as unsupported") {
  const Result result = run_steps_on_table(R"toml({ cql = """
      CREATE TABLE u (k int PRIMARY KEY, v text);
      CREATE INDEX ON u (v) USING 'sai' WITH OPTIONS = {'ascii': 'true'};
      INSERT INTO u (k, v) VALUES (1, 'é');
      SELECT k FROM u WHERE v = 'e'""", rows = [{ k = 1 }] })toml");
  CHECK(result.reason == Reason::unsupported);
}

TEST_CASE("the limit on IN combinations spans partition and clustering keys") {
  const auto make_list = [](int count) {
    std::string list = "0";
    for (int value = 1; value < count; ++value) list += "," + std::to_string(value);
    return "(" + list + ")";
  };
  const std::string table =
      "{ cql = 'CREATE TABLE u (k int, c int, d int, v int, PRIMARY KEY (k, c, d))' },";
  const std::string where = " WHERE k IN " + make_list(11) + " AND c IN ";
  CHECK(run_steps_on_table(table + "{ cql = 'SELECT v FROM u" + where + make_list(9090) +
                           "', rows = [] }")
            .verdict == Verdict::valid);
  for (const std::string& statement :
       {"SELECT v FROM u" + where + make_list(9091), "DELETE FROM u" + where + make_list(9091),
        "UPDATE u SET v = 1" + where + make_list(100) + " AND d IN " + make_list(100)}) {
    CHECK(run_steps_on_table(table + "{ cql = '" + statement + "', error = 'invalid' }").verdict ==
          Verdict::valid);
  }
}

TEST_CASE("texts that differ only in their Unicode normalization are shown as bytes") {
  const Result result = run_steps_on_table(R"toml({ cql = """
      CREATE TABLE u (k text PRIMARY KEY); INSERT INTO u (k) VALUES ('\u00E9'); SELECT k FROM u""",
      rows = [{ k = "e\u0301" }] })toml");
  CHECK_THAT(result.get_steps().back().outcome, Catch::Contains("is 0xc3a9, not 0x65cc81"));
}

}  // namespace
}  // namespace faultline::scenario
