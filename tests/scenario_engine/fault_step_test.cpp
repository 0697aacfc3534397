#include <catch2/catch.hpp>

#include "config/toml_file.h"
#include "nemesis/nemesis.h"
#include "scenario_engine/execution/script_interpreter.h"
#include "scenario_engine/script/reader.h"
#include "scenario_engine/script/writer.h"
#include "tests/nemesis/nemesis_fixture.h"

namespace faultline::scenario {
namespace {

std::vector<Step> parse_steps(const std::string& toml, const Layout& layout) {
  return read_steps(parse_toml(toml, "test.toml").require_member("steps"), layout);
}

auto get_rule_fields(const LinkRule& rule) {
  return std::tie(rule.from, rule.to, rule.kinds, rule.loss_percent, rule.delay, rule.jitter,
                  rule.bytes_per_second);
}

// Writes `steps` as TOML, and returns the result of reading that.
std::vector<Step> round_trip_steps(const std::vector<Step>& steps, const Layout& layout) {
  const std::string toml = to_toml({.steps = steps});
  INFO(toml);
  std::vector<Step> parsed = parse_steps(toml, layout);
  REQUIRE(to_toml({.steps = parsed}) == toml);
  for (std::size_t index = 0; index < steps.size(); ++index) {
    REQUIRE(parsed[index].operation.index() == steps[index].operation.index());
    if (const auto* links = find_operation<LinkOperation>(steps[index])) {
      CHECK(std::ranges::equal(links->rules, std::get<LinkOperation>(parsed[index].operation).rules,
                               {}, get_rule_fields, get_rule_fields));
    }
  }
  return parsed;
}

TEST_CASE("the operations of every nemesis variant replay as scenario steps") {
  const std::string topology = "eu:2+1,us:2";
  const bool uses_server_timestamps = GENERATE(true, false);
  for (const Fault& fault : get_faults()) {
    if (uses_server_timestamps && fault.required_capability != Capability::clock) continue;
    for (const FaultVariant& variant : fault.variants) {
      CAPTURE(fault.name, variant.name);
      testing::NemesisFixture original(topology, uses_server_timestamps);
      Nemesis nemesis(original.injector, {{&fault, {&variant}, true}}, {.interval = 2s}, Random(3));
      nemesis.start_schedule();
      sleep_for(original.target->get_loop(), 15s);
      nemesis.stop_schedule();
      original.target->get_loop().run_until([&] { return nemesis.is_quiescent(); });

      std::vector<Step> steps;
      for (const AppliedOperation& applied : original.injector.get_applied_operations()) {
        if (applied.succeeded) steps.push_back(make_fault_step(applied.operation));
      }
      REQUIRE_FALSE(steps.empty());
      testing::NemesisFixture replay(topology);
      StepExecutor executor(replay.injector, "");
      Result result;
      run_steps(executor, round_trip_steps(steps, replay.scope.layout), result);
      CHECK(result.verdict == Verdict::valid);
      CHECK(replay.injector.get_applied_operations().size() == steps.size());
      CHECK(replay.target->get_layout() == original.target->get_layout());
    }
  }
}

TEST_CASE("link rules are written with the most specific verb") {
  const LinkRule delay_and_loss{.loss_percent = 5, .delay = 1ms};
  const auto [rules, expected] = GENERATE_COPY(table<std::vector<LinkRule>, std::string>({
      {make_partition_rules({{0}, {1}, {2}}), R"({ partition = [["n1"], ["n2"], ["n3"]] })"},
      {{LinkRule{.from = {0}, .to = {1}}}, R"({ drop = "all", from = "n1", to = "n2" })"},
      {{LinkRule{.loss_percent = 0, .bytes_per_second = 9}}, "{ bandwidth = 9 }"},
      {{LinkRule{.loss_percent = 0, .jitter = 2ms}}, R"({ delay = "0s", jitter = "2ms" })"},
      {{delay_and_loss}, R"({ links = [{ loss = 5, delay = "1ms" }] })"},
      {make_partition_rules({{0, 1}, {1}}),
       R"({ links = [{ drop = "all", from = ["n1", "n2"], to = "n2" }, { drop = "all", from = "n2", to = ["n1", "n2"] }] })"},
      {std::vector<LinkRule>(), "{ links = [] }"},
  }));
  const Step step = make_fault_step(LinkOperation{rules});
  CHECK(format_inline_toml(to_table(step)) == expected);
  round_trip_steps({step}, parse_topology("dc1:3"));
}

TEST_CASE("an invalid link step is rejected") {
  const auto [steps, expected_error] = GENERATE(table<std::string, std::string>({
      {"{ drop = 'hint', name = 'a' }, { heal = 'b' }", "earlier step's link rules, got 'b'"},
      {"{ drop = 'hint', name = 'All' }", "reserved"},
      {"{ bandwidth = 0 }", "bandwidth: "},
      {"{ links = [{ from = 'n1' }] }", "a rule needs drop, loss, delay or bandwidth"},
      {"{ links = [{ drop = 'hint', delay = '1s' }] }", "unknown key 'delay'"},
      {"{ links = ['hint'] }", "expected a rule"},
      {"{ kill = 'n1', wait = false }", "unknown key 'wait'"},
  }));
  CHECK_THROWS_WITH(parse_steps("steps = [" + steps + "]", parse_topology("dc1:3")),
                    Catch::Contains(expected_error));
}

Verdict run_on_three_nodes(const std::string& steps) {
  const std::string toml =
      "steps = [{ cql = 'CREATE TABLE t (k int PRIMARY KEY, v int)' }, " + steps + "]";
  return run_script({.steps = parse_steps(toml, parse_topology("dc1:3"))}, {}).verdict;
}

TEST_CASE("with wait = false, a heal completes before the nodes have noticed it") {
  const std::string wait = GENERATE("true", "false");
  const Verdict verdict = run_on_three_nodes(
      "{ partition = ['n1', ['n2', 'n3']], name = 'p' }, { settle = 'all' }, { heal = 'p', wait "
      "= " +
      wait + " }, { cql = 'SELECT v FROM t', error = 'unavailable' }");
  CHECK(verdict == (wait == "true" ? Verdict::invalid : Verdict::valid));
}

TEST_CASE("client-skew applies to the statements of one coordinator that have no timestamp") {
  const auto [options, value] = GENERATE(table<std::string, std::string>(
      {{"via = 'n2'", "1"}, {"via = 'n3'", "2"}, {"via = 'n2', timestamp = '+1s'", "2"}}));
  CHECK(run_on_three_nodes(
            "{ client-skew = 'n2', by = '-1h' }, { cql = 'UPDATE t SET v = 1 WHERE k = 1' },"
            "{ cql = 'UPDATE t SET v = 2 WHERE k = 1', " +
            options +
            " },"
            "{ cql = 'SELECT v FROM t', rows = [{ v = " +
            value + " }] }") == Verdict::valid);
}

}  // namespace
}  // namespace faultline::scenario
