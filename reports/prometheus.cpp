#include "reports/prometheus.h"

#include <map>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/text.h"
#include "reports/terminal.h"

namespace faultline {
namespace {

// Once only line feeds are left of the control characters, JSON's escapes are Prometheus's.
std::string format_label(std::string_view name, std::string_view value) {
  using Json = nlohmann::json;
  return fmt::format(
      ",{}={}", name,
      Json(escape_control_characters(value)).dump(-1, ' ', false, Json::error_handler_t::replace));
}

}  // namespace

std::string format_prometheus_metrics(const Result& result, std::int64_t end_time) {
  const std::string test =
      format_label("test", result.name).substr(1) + format_label("target", result.target);
  std::string text;
  // Keyed by the additional labels, because a label set must be unique.
  using GaugeSamples = std::map<std::string, double>;
  const auto add_gauge = [&](std::string_view name, std::string_view help,
                             const GaugeSamples& samples) {
    if (samples.empty()) return;
    text += fmt::format("# HELP faultline_{0} {1}\n# TYPE faultline_{0} gauge\n", name, help);
    for (const auto& [labels, value] : samples)
      text += fmt::format("faultline_{}{{{}{}}} {}\n", name, test, labels, value);
  };

  GaugeSamples verdicts;
  for (const Verdict verdict : {Verdict::valid, Verdict::unknown, Verdict::invalid})
    verdicts[format_label("verdict", get_name(verdict))] = verdict == result.verdict ? 1 : 0;
  add_gauge("verdict", "1 for the last run's verdict, and 0 for the others.", verdicts);
  if (result.reason != Reason::none)
    add_gauge("reason", "Why the last run was not valid.",
              {{format_label("reason", get_name(result.reason)), 1}});
  add_gauge("end_timestamp_seconds", "When the last run ended.", {{"", end_time}});
  add_gauge("duration_seconds", "How long the last run took.",
            {{"", result.seconds.run + result.seconds.parse + result.seconds.check}});
  add_gauge("operations", "The last run's operations.",
            {{format_label("outcome", "ok"), result.ops.ok},
             {format_label("outcome", "fail"), result.ops.fail},
             {format_label("outcome", "info"), result.ops.info}});

  GaugeSamples faults;
  for (const auto& [fault, count] : result.faults) faults[format_label("fault", fault)] += count;
  add_gauge("faults", "How often each fault was injected successfully in the last run.", faults);
  GaugeSamples anomalies;
  for (const Anomaly& anomaly : result.anomalies) {
    anomalies[format_label("anomaly", anomaly.name) + format_label("cause", anomaly.cause) +
              format_label("allowed", anomaly.allowed ? "true" : "false")] += anomaly.count;
  }
  add_gauge("anomalies", "How often each anomaly was seen in the last run.", anomalies);
  GaugeSamples scenarios;
  for (const Result& scenario : result.get_scenarios())
    ++scenarios[format_label("standing", get_scenario_status(scenario))];
  add_gauge("scenarios", "The last suite's scenarios.", scenarios);
  return text;
}

}  // namespace faultline
