#include "scenario_engine/scenario_runner.h"

#include <exception>

#include <fmt/core.h>

#include "base/files.h"
#include "base/progress.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "cluster/server_info.h"
#include "config/toml_file.h"
#include "history/history_writer.h"
#include "runner/artifacts/run_directory.h"
#include "runner/artifacts/tracing.h"
#include "runner/flags.h"
#include "runner/run.h"
#include "runner/run_abort.h"
#include "scenario_engine/cluster_reuse.h"
#include "scenario_engine/execution/script_interpreter.h"
#include "scenario_engine/expected_anomalies.h"
#include "scenario_engine/scenario_history.h"
#include "scenario_engine/script/writer.h"

namespace faultline::scenario {
namespace {

std::string format_command(const Scenario& scenario, const Result& result) {
  Arguments flags = scenario.command_line_flags;
  if (!scenario.has_steps() && result.seed) flags.set_value("seed", std::to_string(*result.seed));
  return std::string(trim_whitespace(fmt::format("faultline run {} {}",
                                                 quote_shell_argument(scenario.path_or_name),
                                                 format_flags(parse_test_options(flags)))));
}

void summarize_result(const Scenario& scenario, Result& result) {
  std::string_view status_text = scenario.skip_reason ? "skipped" : "undecided";
  if (result.verdict == Verdict::valid) status_text = "reproduced";
  if (result.verdict == Verdict::invalid) status_text = "not reproduced";
  const std::string& title = scenario.script.title;
  result.name = scenario.name;
  result.ensure_details<ScenarioDetails>().source = scenario.script.source;
  result.target = scenario.cluster_config.target;
  result.summary = fmt::format("{} on {}: {}", status_text, result.target,
                               title.empty() ? scenario.name : title);
  result.command = format_command(scenario, result);
}

Result run_rebalance_test(const Scenario& scenario, const std::filesystem::path& store) {
  const Stopwatch stopwatch;
  const RunDirectory directory(store, scenario.name);
  const TestConfig test = make_test(scenario);
  Result result = kv::run_rebalance_test(*scenario.rebalance_test, test, directory.get_path());
  record_server_info(get_server_info(test.cluster), result);
  result.store = directory.get_path();
  result.seconds.run = stopwatch.get_elapsed_seconds();
  check_measure_bounds(scenario.bounds, result);
  summarize_result(scenario, result);
  directory.save_result(result);
  return result;
}

std::string format_test_toml(const Scenario& scenario) {
  TomlValue file = to_table(scenario.script);
  const TomlValue steps = std::move(file.items.back());
  file.items.pop_back();
  file.add_member("target", TomlValue::make_text(scenario.cluster_config.target));
  file.add_member("seed",
                  TomlValue::make_integer(static_cast<std::int64_t>(scenario.cluster_config.seed)));
  if (!scenario.cluster_config.bug.empty())
    file.add_member("bug", TomlValue::make_text(scenario.cluster_config.bug));
  file.add_member("steps", steps);
  return format_toml_document(file);
}

}  // namespace

Result ScenarioRunner::run_scenario(const Scenario& scenario, const Scenario* next) {
  if (scenario.skip_reason) {
    Result result;
    mark_inconclusive(result, Reason::skipped, "Skipped, since " + *scenario.skip_reason + ".");
    summarize_result(scenario, result);
    return result;
  }
  if (scenario.has_steps()) return run_script_scenario(scenario, next);
  if (scenario.rebalance_test) return run_rebalance_test(scenario, store_);
  return run_test(make_test(scenario), store_, [&](Result& result) {
    if (scenario.expected_anomalies.empty() && scenario.bounds.empty()) return;
    if (!scenario.expected_anomalies.empty())
      check_expected_anomalies(scenario.expected_anomalies, result);
    check_measure_bounds(scenario.bounds, result);
    summarize_result(scenario, result);
  });
}

Result ScenarioRunner::run_script_scenario(const Scenario& scenario, const Scenario* next) {
  const Stopwatch stopwatch;
  const RunDirectory directory(store_, scenario.name);
  const ServerInfo server = get_server_info(scenario.cluster_config);
  write_file(directory.get_path() / "test.toml",
             format_toml_comment(server) + format_test_toml(scenario));
  Result result{.seed = scenario.cluster_config.seed, .store = directory.get_path()};
  record_server_info(server, result);
  result.command = format_command(scenario, result);
  HistoryWriter history(directory.get_history_path());
  history.record_metadata(make_scenario_metadata(scenario, result));
  Time end_time{};
  const std::optional<RunAbort> abort =
      catch_abort([&] { execute_script(scenario, next, history, end_time, result); },
                  "The scenario was interrupted.");
  if (abort) apply_abort(*abort, result);
  record_verdict(history, result, end_time);
  history.flush_output();
  result.seconds.run = stopwatch.get_elapsed_seconds();
  summarize_result(scenario, result);
  directory.save_result(result, {.traces = messages_ ? trace_steps(result, *messages_)
                                                     : std::vector<MessageTrace>()});
  if (abort && abort->error) std::rethrow_exception(abort->error);
  return result;
}

void ScenarioRunner::execute_script(const Scenario& scenario, const Scenario* next,
                                    HistoryRecorder& history, Time& end_time, Result& result) {
  std::unique_ptr<ClusterSession> session = pool_.acquire_session(scenario.cluster_config);
  if (session->is_started()) {
    result.notes.push_back("The scenario reused a running cluster, whose logs are in " +
                           session->get_log_directory().string());
  } else {
    messages_.emplace(result.store).subscribe_to(session->get_target());
    session->start_cluster(result.store);
  }
  const int reuse_count = session->get_reuse_count();
  const std::string keyspace =
      reuse_count == 0 ? "scenario" : fmt::format("scenario{}", reuse_count + 1);
  const bool uses_real_time =
      !get_target_profile(scenario.cluster_config).capabilities.contains(Capability::virtual_time);
  const auto on_step_start = [&](const StepResult& step) {
    end_time = session->get_loop().get_time();
    if (!uses_real_time) return;
    history.flush_output();
    show_progress(fmt::format("{}:{}: {:.50}", scenario.name, step.line,
                              step.text.substr(0, step.text.find('\n'))));
  };
  {
    const FaultInjectorScope scope(*session, history, keyspace, {}, true);
    run_script_on_target(session->get_fault_injector(), scenario.script, keyspace, result,
                         on_step_start, &history);
  }
  end_time = session->get_loop().get_time();
  if (next != nullptr && result.verdict == Verdict::valid && can_reuse_cluster(scenario, *next))
    pool_.release_session(std::move(session));
}

}  // namespace faultline::scenario
