#include "scenario_engine/expected_anomalies.h"

#include <algorithm>

#include "base/text.h"
#include "checker/forbidden_anomalies.h"

namespace faultline::scenario {

void check_expected_anomalies(const std::vector<std::string>& expected, Result& result) {
  std::vector<std::string> missing;
  for (const std::string& name : expected) {
    const auto is_match = [&](const Anomaly& anomaly) {
      return ForbiddenAnomalies(name).is_listed(anomaly.name, anomaly.cause);
    };
    if (std::ranges::none_of(result.anomalies, is_match)) missing.push_back(name);
  }
  const ForbiddenAnomalies all_expected(join_text(expected, ","));
  const bool has_unexpected = std::ranges::any_of(result.anomalies, [&](const Anomaly& anomaly) {
    return !anomaly.allowed && !all_expected.is_listed(anomaly.name, anomaly.cause);
  });
  // A forbidden anomaly is proved even if some fault was never injected successfully.
  const bool is_proved = result.verdict == Verdict::invalid && missing.empty() &&
                         result.inconclusive_reason == Reason::fault_not_injected;
  if (has_unexpected) {
    result.notes.emplace_back("The run has a forbidden anomaly that is not listed in `expect`.");
  } else if (result.inconclusive_reason != Reason::none && !is_proved) {
    result.verdict = Verdict::unknown;
    result.reason = result.inconclusive_reason;
  } else if (result.verdict != Verdict::unknown) {
    result.verdict = missing.empty() ? Verdict::valid : Verdict::invalid;
    if (missing.empty()) result.reason = Reason::none;
  }
  if (!missing.empty())
    result.notes.push_back("Expected anomalies that were not found: " + join_text(missing, ", "));
}

}  // namespace faultline::scenario
