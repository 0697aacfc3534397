#include "scenario_engine/scenario_history.h"

#include <fstream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "history/history_reader.h"
#include "scenario_engine/script/reader.h"

namespace faultline::scenario {
namespace {

constexpr std::string_view scenario_workload_name = "scenario";
constexpr std::string_view verdict_event_name = "verdict";

// A group fails with its children, so the last failed step is the innermost.
std::string describe_failed_step(const Result& result) {
  std::string description = "A step failed.";
  for (const StepResult& step : result.get_steps()) {
    if (step.state != StepResult::StepStatus::failed) continue;
    description = fmt::format("The step at line {} failed: expected {}, actual {}.", step.line,
                              step.expected, step.outcome);
  }
  return description;
}

}  // namespace

TestMetadata make_scenario_metadata(const Scenario& scenario, const Result& result) {
  const ClusterConfig& config = scenario.cluster_config;
  const std::string& title = scenario.script.title;
  TestMetadata metadata{.workload = std::string(scenario_workload_name),
                        .target = config.target,
                        .seed = config.seed,
                        .summary = fmt::format("scenario on {}: {}", config.target,
                                               title.empty() ? scenario.name : title),
                        .command = result.command,
                        .server_product = result.server_product,
                        .server_version = result.server_version,
                        .non_stock_settings = result.non_stock_settings,
                        .layout = config.layout,
                        .replication = to_cql(read_rf(scenario.script.rf, config.layout)),
                        .settings = config.settings,
                        .server_timestamps = true};
  metadata.properties = get_default_server_properties(metadata);
  return metadata;
}

void record_verdict(HistoryRecorder& history, const Result& result, Time now) {
  if (result.verdict == Verdict::unknown) {
    NemesisOperation abort{
        .name = std::string(action::abort),
        .text = result.notes.empty() ? "The scenario did not complete." : result.notes.back(),
        .start_time = now,
        .abort_reason = result.reason};
    history.record_action_start(abort);
    return;
  }
  NemesisOperation verdict{.name = std::string(verdict_event_name), .start_time = now};
  history.record_action_start(verdict);
  verdict.end_time = now;
  verdict.succeeded = result.verdict == Verdict::valid;
  if (!verdict.succeeded) verdict.error = describe_failed_step(result);
  history.record_action_end(verdict);
}

bool is_scenario_history(const std::filesystem::path& file) {
  if (!is_native_history(file)) return false;
  std::string first_line;
  std::getline(std::ifstream(file), first_line);
  // Not const, so that a missing key reads as null.
  nlohmann::json event = nlohmann::json::parse(first_line, nullptr, false);
  if (!event.is_object() || !event["value"].is_object()) return false;
  // A workload file may have any name, but it always has a key pattern.
  const nlohmann::json key_pattern = event["value"]["key_pattern"];
  return event["value"]["workload"] == scenario_workload_name && key_pattern.is_string() &&
         key_pattern.get<std::string>().empty();
}

Result check_scenario_history(const History& history) {
  const TestMetadata& metadata = history.setup;
  Result result{.name = metadata.workload,
                .summary = metadata.summary,
                .target = metadata.target,
                .seed = metadata.seed,
                .server_product = metadata.server_product,
                .server_version = metadata.server_version,
                .non_stock_settings = metadata.non_stock_settings,
                .command = metadata.command};
  result.verdict = Verdict::valid;
  const NemesisOperation* last = history.actions.empty() ? nullptr : &history.actions.back();
  if (last != nullptr && last->name == action::abort) {
    mark_inconclusive(result, last->abort_reason, last->text);
  } else if (last == nullptr || last->name != verdict_event_name || last->end_time == Time::max()) {
    mark_inconclusive(result, Reason::truncated, "The history ends before the scenario's verdict.");
  } else if (!last->succeeded) {
    merge_verdicts(result, Verdict::invalid);
    result.notes.push_back(last->error);
  }
  result.notes.emplace_back(
      "This is the verdict that the scenario recorded from the expectations of its steps. No "
      "consistency checker applies to its statements.");
  return result;
}

}  // namespace faultline::scenario
