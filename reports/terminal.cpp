#include "reports/terminal.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <sstream>

#include <fmt/core.h>

#include "base/text.h"

namespace faultline {
namespace {

std::string format_anomaly(const Anomaly& anomaly) {
  std::string text = fmt::format("{} x{}, {}", anomaly.name, format_thousands(anomaly.count),
                                 anomaly.allowed ? "allowed" : "FORBIDDEN");
  if (!anomaly.cause.empty()) text += fmt::format(" ({})", anomaly.cause);
  if (anomaly.duration) {
    text += fmt::format("; duration: median {}, max {}", format_duration(anomaly.duration->median),
                        format_duration(anomaly.duration->max));
  }
  if (anomaly.witnesses.empty()) return text;
  const Witness& witness = anomaly.witnesses.front();
  text += "\n  " + witness.text;
  if (!witness.explanation.empty()) text += "\n  " + witness.explanation;
  for (std::size_t index = 0; index < std::min(witness.details.size(), witness.lines.size());
       ++index) {
    const WitnessOperation& op = witness.details[index];
    text += fmt::format("\n    line {}, op {}, process {}: {} {}", witness.lines[index],
                        witness.ops.at(index), op.process, op.outcome, op.text);
  }
  return text;
}

// Formats the innermost failed steps or, if `verdict` is valid, the steps that have a note.
std::string format_notable_steps(std::span<const StepResult> steps, Verdict verdict) {
  const auto has_failed = [](const StepResult& step) {
    return step.state == StepResult::StepStatus::failed;
  };
  std::string text;
  for (auto step = steps.begin(); step != steps.end(); ++step) {
    const auto end_of_inner = std::find_if(
        step + 1, steps.end(), [&](const StepResult& later) { return later.depth <= step->depth; });
    const std::string heading =
        fmt::format("step {}, line {}: {}{}", step - steps.begin() + 1, step->line, step->text,
                    step->options.empty() ? "" : " (" + step->options + ")");
    if (has_failed(*step) && std::none_of(step + 1, end_of_inner, has_failed)) {
      text += fmt::format("{}\n  expected: {}\n  actual:   {}\n", heading, step->expected,
                          step->outcome);
      if (!step->note.empty()) text += fmt::format("  note:     {}\n", step->note);
    } else if (verdict == Verdict::valid && !step->note.empty()) {
      text += fmt::format("{}\n  {}: {}\n", heading, step->outcome, step->note);
    }
  }
  return text;
}

}  // namespace

std::string format_operation_counts(const Result& result) {
  const OutcomeCounts& ops = result.ops;
  std::string text = fmt::format(
      "{}: {} ok, {} failed, {} unknown", format_count(ops.ok + ops.fail + ops.info, "operation"),
      format_thousands(ops.ok), format_thousands(ops.fail), format_thousands(ops.info));
  std::vector<std::string> faults;
  for (const auto& [kind, count] : result.faults) {
    faults.push_back(fmt::format("{} {}", count, kind));
  }
  return faults.empty() ? text : text + "; faults: " + join_text(faults, ", ");
}

std::string format_terminal_summary(const Result& result) {
  std::string text;
  const auto add_line = [&](std::string_view content) { text.append(content) += '\n'; };

  add_line(fmt::format("{}: {}", get_name(result.verdict),
                       result.summary.empty() ? result.name : result.summary));
  if (result.get_steps().empty() && result.ops.ok + result.ops.fail + result.ops.info > 0)
    add_line(format_operation_counts(result));
  text += format_notable_steps(result.get_steps(), result.verdict);
  std::vector<std::string> measures;
  for (const auto& [name, value] : result.measures) {
    measures.push_back(fmt::format("{} {}", name, std::round(value * 1000) / 1000));
  }
  if (!measures.empty()) add_line("Measured: " + join_text(measures, ", "));
  for (const std::string& note : result.notes) add_line(note);
  for (const Anomaly& anomaly : result.anomalies) add_line(format_anomaly(anomaly));
  for (const Guarantee& guarantee : result.guarantees) {
    if (guarantee.status != GuaranteeStatus::not_tested || result.verdict == Verdict::unknown)
      continue;
    add_line(fmt::format("{} was not tested: {}", guarantee.anomaly, guarantee.note));
  }
  if (!result.report.empty()) add_line("Report: " + result.report);
  if (!result.command.empty()) add_line("Reproduce: " + result.command);
  return escape_control_characters(text);
}

std::string_view get_scenario_status(const Result& result) {
  if (result.verdict == Verdict::unknown)
    return result.reason == Reason::skipped ? "skipped" : "undecided";
  return result.verdict == Verdict::valid ? "passed" : "failed";
}

std::string format_suite_entry(const Result& result) {
  const std::string entry =
      escape_control_characters(fmt::format("{:9} {}", get_scenario_status(result), result.name));
  if (result.reason == Reason::skipped)
    return fmt::format("{:48} {}\n", entry,
                       escape_control_characters(join_text(result.notes, " ")));
  std::string text = fmt::format("{:48} {:6.2f} s\n", entry, result.seconds.run);
  if (result.verdict == Verdict::valid) return text;
  std::istringstream summary(format_terminal_summary(result));
  for (std::string line; std::getline(summary, line);) text += "    " + line + "\n";
  return text;
}

}  // namespace faultline
