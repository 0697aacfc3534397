#include "reports/markdown.h"

#include <fmt/core.h>

#include "base/text.h"
#include "reports/terminal.h"

namespace faultline {
namespace {

std::string escape_markdown(std::string_view text) {
  std::string escaped;
  for (const char character : escape_control_characters(text)) {
    if (std::string_view("\\`*_[]<>|&~#$").find(character) != std::string_view::npos)
      escaped += '\\';
    escaped += character == '\n' ? ' ' : character;
  }
  return escaped;
}

std::string render_anomaly_table(const std::vector<Anomaly>& anomalies) {
  if (anomalies.empty()) return "";
  std::string text = "| Anomaly | Count | Status | Cause | Witness |\n|---|--:|---|---|---|\n";
  for (const Anomaly& anomaly : anomalies) {
    text +=
        fmt::format("| {} | {} | {} | {} | {} |\n", escape_markdown(anomaly.name),
                    format_thousands(anomaly.count), anomaly.allowed ? "allowed" : "**forbidden**",
                    escape_markdown(anomaly.cause),
                    anomaly.witnesses.empty() ? "" : escape_markdown(anomaly.witnesses[0].text));
  }
  return text + '\n';
}

// Lists only the scenarios that did not pass.
std::string render_scenario_table(std::span<const Result> scenarios) {
  std::string rows;
  for (const Result& scenario : scenarios) {
    if (scenario.verdict == Verdict::valid) continue;
    rows += fmt::format(
        "| {} | {} | {} |\n", escape_markdown(scenario.name), get_scenario_status(scenario),
        escape_markdown(scenario.notes.empty() ? scenario.summary : scenario.notes[0]));
  }
  return rows.empty() ? "" : "| Scenario | Status | Explanation |\n|---|---|---|\n" + rows + '\n';
}

}  // namespace

std::string render_markdown_summary(const Result& result) {
  std::string text = fmt::format(
      "### faultline: {}{}\n\n", get_name(result.verdict),
      result.reason == Reason::none ? "" : " (" + escape_markdown(get_name(result.reason)) + ")");
  const auto add_item = [&](std::string_view line) { text += "- " + escape_markdown(line) + '\n'; };
  add_item(result.summary.empty() ? result.name : result.summary);
  if (result.ops.ok + result.ops.fail + result.ops.info > 0)
    add_item(format_operation_counts(result));
  if (!result.server_product.empty()) {
    add_item(fmt::format("Server: {} {}", result.server_product, result.server_version));
  }
  for (const std::string& note : result.notes) add_item(note);
  for (const StepResult& step : result.get_steps()) {
    if (step.state != StepResult::StepStatus::failed) continue;
    add_item(fmt::format("Line {}: {}: expected {}, actual {}", step.line, step.text, step.expected,
                         step.outcome));
  }
  if (!result.report.empty()) add_item("Report: " + result.report);
  if (!result.command.empty()) add_item("Reproduce: " + result.command);
  return text + '\n' + render_anomaly_table(result.anomalies) +
         render_scenario_table(result.get_scenarios());
}

}  // namespace faultline
