#include "cli/suite_command.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include <fmt/core.h>

#include "base/interrupt.h"
#include "base/progress.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "reports/terminal.h"
#include "runner/artifacts/run_directory.h"
#include "runner/flags.h"
#include "runner/publishers/result_publishers.h"
#include "runner/run_abort.h"
#include "scenario_engine/cluster_reuse.h"
#include "scenario_engine/scenario_runner.h"

namespace faultline {
namespace {

namespace fs = std::filesystem;
using scenario::Scenario;

// Skips hidden entries and the directories of earlier runs.
std::vector<std::string> find_scenario_files(const fs::path& directory) try {
  std::vector<std::string> files;
  for (fs::recursive_directory_iterator entry(directory), end; entry != end; ++entry) {
    const fs::path& path = entry->path();
    const bool is_hidden = path.filename().string().starts_with('.');
    if (entry->is_directory()) {
      if (is_hidden || exists(path / "result.json")) entry.disable_recursion_pending();
    } else if (!is_hidden && to_lower(path.extension().string()) == ".toml") {
      files.push_back(path);
    }
  }
  if (files.empty()) throw InputError(fmt::format("{} contains no .toml file", directory.string()));
  std::ranges::sort(files);
  return files;
} catch (const fs::filesystem_error& error) {
  throw InputError(
      fmt::format("cannot read {}: {}", error.path1().string(), error.code().message()));
}

// Reports the errors of all files in one InputError.
std::vector<Scenario> load_scenarios(const Arguments& arguments) {
  std::vector<std::string> paths_or_names;
  for (const std::string& path_or_name : arguments.positional) {
    std::error_code ignored;
    for (auto& file : fs::is_directory(path_or_name, ignored) ? find_scenario_files(path_or_name)
                                                              : std::vector{path_or_name}) {
      paths_or_names.push_back(std::move(file));
    }
  }
  std::vector<Scenario> scenarios;
  std::vector<std::string> errors;
  for (const std::string& path_or_name :
       paths_or_names.empty() ? scenario::get_built_in_names() : paths_or_names) {
    try {
      scenarios.push_back(scenario::load_scenario(path_or_name, arguments));
    } catch (const InputError& error) {
      if (std::ranges::count(errors, error.what()) == 0) errors.emplace_back(error.what());
    }
  }
  if (!errors.empty()) throw InputError(join_text(errors, "\n"));
  return scenarios;
}

Result make_undecided_result(const Scenario& scenario, Reason reason, std::string note) {
  Result result{.name = scenario.name,
                .summary = "undecided: " + scenario.name,
                .target = scenario.cluster_config.target};
  mark_inconclusive(result, reason, std::move(note));
  return result;
}

// A harness failure in one scenario does not prevent the others from running.
std::vector<Result> run_each_scenario(const std::vector<Scenario>& scenarios,
                                      const Arguments& arguments) {
  std::vector<Result> results(scenarios.size());
  const std::vector<std::size_t> order = scenario::order_for_cluster_reuse(scenarios);
  scenario::ScenarioRunner runner(arguments.get_value("out", "store"));
  bool is_interrupted = false;
  for (std::size_t position = 0; position < order.size(); ++position) {
    const Scenario& scenario = scenarios[order[position]];
    Result& result = results[order[position]];
    result = make_undecided_result(scenario, Reason::interrupted,
                                   "The suite was interrupted before this scenario started.");
    if (is_interrupted) continue;
    const Scenario* next = position + 1 < order.size() ? &scenarios[order[position + 1]] : nullptr;
    const std::optional<RunAbort> abort = catch_abort(
        [&] { result = runner.run_scenario(scenario, next); }, "The scenario was interrupted.");
    if (abort) result = make_undecided_result(scenario, abort->reason, abort->note);
    is_interrupted = result.reason == Reason::interrupted;
    result.name = scenario.name;
    show_progress("");
    if (!arguments.is_enabled("json")) fmt::print("{}", format_suite_entry(result));
    std::fflush(stdout);
  }
  return results;
}

void summarize_suite(Result& suite) {
  std::map<std::string_view, std::uint64_t> counts;
  suite.verdict = Verdict::valid;
  for (const Result& result : suite.get_scenarios()) {
    ++counts[get_scenario_status(result)];
    if (result.reason != Reason::skipped) merge_verdicts(suite, result.verdict, result.reason);
  }
  const auto has_reason = [](Reason reason) {
    return [reason](const Result& result) { return result.reason == reason; };
  };
  if (std::ranges::all_of(suite.get_scenarios(), has_reason(Reason::skipped))) {
    merge_verdicts(suite, Verdict::unknown, Reason::skipped);
  }
  // A failed scenario must not hide from `--notify-on` that another one had no verdict.
  if (suite.reason == Reason::none) suite.reason = suite.inconclusive_reason;
  if (std::ranges::any_of(suite.get_scenarios(), has_reason(Reason::harness_failed))) {
    suite.reason = Reason::harness_failed;
  }
  std::vector<std::string> parts;
  for (const auto& [status, count] : counts) parts.push_back(fmt::format("{} {}", count, status));
  suite.summary = fmt::format("{} on {} in {:.2f} s: {}",
                              format_count(suite.get_scenarios().size(), "scenario"), suite.target,
                              suite.seconds.run, join_text(parts, ", "));
}

Result run_scenarios(const Arguments& arguments) {
  const Stopwatch stopwatch;
  const std::vector<Scenario> scenarios = load_scenarios(arguments);
  Result suite{.name = "suite",
               .target = arguments.get_value("target", scenarios[0].cluster_config.target)};
  suite.command = "faultline suite";
  for (const std::string& path_or_name : arguments.positional)
    suite.command += " " + quote_shell_argument(path_or_name);
  suite.command = std::string(
      trim_whitespace(suite.command + " " + format_flags(parse_test_options(arguments))));
  suite.details = SuiteDetails{run_each_scenario(scenarios, arguments)};
  suite.seconds.run = stopwatch.get_elapsed_seconds();
  summarize_suite(suite);

  RunDirectory(arguments.get_value("out", "store"), suite.name).save_suite(suite);
  print_result(suite, arguments.is_enabled("json"));
  return suite;
}

int run_suite(const Arguments& arguments) {
  if (arguments.is_enabled("list")) {
    for (const Scenario& scenario : load_scenarios(arguments)) {
      fmt::print("{}\n", escape_control_characters(fmt::format("{:37} {}", scenario.path_or_name,
                                                               scenario.script.title)));
    }
    return 0;
  }
  const Result suite = run_and_publish_result(arguments, [&] { return run_scenarios(arguments); });
  if (suite.verdict == Verdict::unknown && suite.reason == Reason::harness_failed) {
    throw HarnessError("the harness failed in part of the suite");
  }
  return get_exit_code(suite.verdict);
}

}  // namespace

Command make_suite_command() {
  Command command{.name = "suite",
                  .usage = "[FILE, DIRECTORY or NAME...]",
                  .summary = "Run many scenarios, by default the built-in ones, for one verdict",
                  .run = run_suite,
                  .on_usage_error = publish_usage_error};
  for (const FlagDefinition& flag : get_test_flags()) {
    if (flag.name == "target" || flag.name == "set" || flag.name == "bug")
      command.flags.push_back(flag);
  }
  command.flags.insert(command.flags.end(),
                       {{"seed", "N", "Random seed on sim (default: the file's, or 1)"},
                        {"list", "", "Validate and list the scenarios without running them"}});
  command.flags.insert(command.flags.end(), get_output_flags().begin(), get_output_flags().end());
  command.flags.insert(command.flags.end(), get_publisher_flags().begin(),
                       get_publisher_flags().end());
  return command;
}

}  // namespace faultline
