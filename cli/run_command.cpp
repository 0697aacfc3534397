#include "cli/run_command.h"

#include <functional>

#include <fmt/core.h>

#include "base/text.h"
#include "databases/databases.h"
#include "runner/artifacts/run_directory.h"
#include "runner/existing_cluster.h"
#include "runner/flags.h"
#include "runner/publishers/result_publishers.h"
#include "runner/run.h"
#include "runner/test_series.h"
#include "scenario_engine/scenario_runner.h"

namespace faultline {

namespace {

// Runs the `--test-count` tests from `first_seed`, and prints their results.
Result run_and_print_series(const Arguments& arguments, std::uint64_t first_seed,
                            const std::function<Result(std::uint64_t seed)>& run_one) {
  const bool as_json = arguments.is_enabled("json");
  const std::int64_t run_count = arguments.parse_value(
      "test-count", "1", [](std::string_view text) { return parse_integer(text, 1, 1'000'000); });
  Result most_severe = run_series(first_seed, run_count, [&](std::uint64_t seed) {
    Result result = run_one(seed);
    if (as_json) return result;
    if (seed != first_seed) fmt::print("\n");
    print_result(result, false);
    return result;
  });
  if (as_json) print_result(most_severe, true);
  return most_severe;
}

TestConfig make_command_line_test(const TestOptions& options) {
  TestConfig config = make_test_config(options);
  validate_forbidden_anomalies(config);
  return config;
}

Result run_workload_series(const Arguments& arguments) {
  TestOptions options = parse_test_options(arguments);
  return run_and_print_series(
      arguments, options.seed.value_or(generate_seed()), [&](std::uint64_t seed) {
        options.seed = seed;
        return run_test(make_command_line_test(options), arguments.get_value("out", "store"));
      });
}

Result run_scenario_series(const Arguments& arguments) {
  if (arguments.positional.size() > 1)
    throw InputError("run takes one scenario, and suite takes many");
  const std::string& name = arguments.positional.front();
  const scenario::Scenario first = scenario::load_scenario(name, arguments);
  const std::uint64_t first_seed =
      first.has_steps() ? first.cluster_config.seed
                        : parse_test_options(first.flags).seed.value_or(generate_seed());
  return run_and_print_series(arguments, first_seed, [&](std::uint64_t seed) {
    scenario::ScenarioRunner runner(arguments.get_value("out", "store"));
    if (arguments.get_value("test-count", "1") == "1") return runner.run_scenario(first);
    Arguments flags = arguments;
    flags.set_value("seed", std::to_string(seed));
    return runner.run_scenario(scenario::load_scenario(name, flags));
  });
}

Result run_tests(const Arguments& arguments) {
  return arguments.positional.empty() ? run_workload_series(arguments)
                                      : run_scenario_series(arguments);
}

int execute_run_command(const Arguments& arguments) {
  if (!arguments.is_enabled("dry-run"))
    return get_exit_code(
        run_and_publish_result(arguments, [&] { return run_tests(arguments); }).verdict);
  if (!arguments.positional.empty())
    arguments.reject_flag("dry-run",
                          "applies only to workloads; a scenario's steps are in its file");
  const TestConfig config = make_command_line_test(parse_test_options(arguments));
  fmt::print("{}", escape_control_characters(format_dry_run(config)));
  return 0;
}

}  // namespace

Command make_run_command() {
  Command command{
      .name = "run",
      .usage = "[SCENARIO]",
      .summary = "Run one test: a workload under faults, or a scenario",
      .flags = get_test_flags(),
      .details = format_workload_and_fault_help() +
                 "\nSCENARIO is a TOML file, or a name from `faultline suite --list`.\n",
      .run = execute_run_command,
      .on_usage_error = publish_usage_error};
  command.flags.push_back(
      {"test-count", "N", "Run N times with consecutive seeds, or until a run is invalid"});
  command.flags.push_back(
      {"dry-run", "", "Print the statements, grants and commands, and change nothing"});
  command.flags.insert(command.flags.end(), get_output_flags().begin(), get_output_flags().end());
  command.flags.insert(command.flags.end(), get_publisher_flags().begin(),
                       get_publisher_flags().end());
  return command;
}

}  // namespace faultline
