#include "checker/check.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "checker/check_context.h"
#include "checker/outcome_counts.h"
#include "checker/replicas/divergence.h"
#include "checker/success_rate.h"

namespace faultline {
namespace {

using FaultCounts = std::map<std::string, std::uint64_t>;

// Counts the successful injections of each requested fault kind.
FaultCounts count_injections(const History& history) {
  FaultCounts counts;
  for (const std::string& fault : history.setup.faults) counts[fault] = 0;
  for (const NemesisOperation& action : history.actions) {
    if (action.name == action::inject && action.succeeded) ++counts[action.fault];
  }
  return counts;
}

// Returns whether the run completed, that is, was neither aborted nor truncated.
bool check_ending(const History& history, AnomalyCollector& collector) {
  bool is_aborted = false;
  // The last abort is reported first: a failed cleanup matters more than earlier errors.
  for (auto last = history.actions.rbegin(); last != history.actions.rend(); ++last) {
    const NemesisOperation& action = *last;
    if (action.name != action::abort) continue;
    collector.mark_inconclusive(action.abort_reason, action.text);
    is_aborted = true;
  }
  if (is_aborted) return false;
  if (history.truncated_line != 0) {
    collector.mark_inconclusive(
        Reason::truncated,
        fmt::format("The history is truncated in line {}. The events before that were checked.",
                    history.truncated_line));
    return false;
  }
  const bool has_ended = history.has_successful_action(action::final_reads);
  if (!has_ended) {
    collector.mark_inconclusive(
        Reason::truncated,
        "The history ends before the run's final reads. The recorded events were checked.");
  }
  return has_ended;
}

void check_progress(const History& history, AnomalyCollector& collector) {
  bool has_read = false;
  bool has_written = false;
  std::vector<bool> needs_final_read(history.key_count);
  for (const Operation& op : history.operations) {
    if (!op.is_final) {
      has_read |= op.is_ok() && op.is_read();
      has_written |= op.is_ok() && !op.is_read();
      needs_final_read[op.key] = true;
    } else if (op.is_ok() && !op.is_replica_read()) {
      needs_final_read[op.key] = false;
    }
  }
  if (!has_written) collector.mark_inconclusive(Reason::no_write, "No write succeeded.");
  if (!has_read)
    collector.mark_inconclusive(Reason::no_read, "No read succeeded during the workload.");
  if (const auto unread_key_count = std::ranges::count(needs_final_read, true);
      unread_key_count > 0) {
    collector.mark_inconclusive(
        Reason::no_final_read,
        fmt::format("{} had no successful final read.", format_count(unread_key_count, "key")));
  }
}

void check_faults(const History& history, const FaultCounts& injection_counts,
                  AnomalyCollector& collector) {
  for (const auto& [fault, count] : injection_counts) {
    if (count > 0) continue;
    std::string error = "the run ended first";
    for (const NemesisOperation& action : history.actions) {
      if (action.fault == fault && !action.error.empty()) error = action.error;
    }
    collector.mark_inconclusive(
        Reason::fault_not_injected,
        fmt::format("The {} fault was never injected successfully: {}.", fault, error));
  }
}

}  // namespace

std::vector<const AnomalyKind*> list_detectable_anomalies(const TestMetadata& setup,
                                                          const WorkloadChecks& checks,
                                                          bool compares_replicas) {
  std::vector<const AnomalyKind*> kinds = checks.checked_kinds;
  if (compares_replicas) kinds.push_back(&anomaly::divergence);
  if (setup.existing_cluster) kinds.push_back(&anomaly::low_success_rate);
  if (std::ranges::all_of(setup.layout,
                          [&](const NodeInfo& node) { return node.dc == setup.layout[0].dc; })) {
    std::erase(kinds, &anomaly::cross_dc_gap);
  }
  return kinds;
}

Result check_history(const History& history, const WorkloadChecks& checks,
                     const ForbiddenAnomalies& forbidden) {
  const TestMetadata& setup = history.setup;
  FaultCounts injection_counts = count_injections(history);
  CheckContext context(history, forbidden);
  if (check_ending(history, context.collector)) {
    check_progress(history, context.collector);
    check_faults(history, injection_counts, context.collector);
  }
  checks.run(context);
  const bool compares_replicas = has_replica_comparison(history);
  if (compares_replicas) check_divergence(context);
  if (setup.existing_cluster) check_success_rate(context);
  context.collector.add_guarantees(list_detectable_anomalies(setup, checks, compares_replicas));
  for (const std::string& note : setup.notes) context.collector.add_note(note);

  Result result{.name = setup.workload,
                .summary = setup.summary,
                .target = setup.target,
                .seed = setup.seed,
                .server_product = setup.server_product,
                .server_version = setup.server_version,
                .non_stock_settings = setup.non_stock_settings,
                .command = setup.command};
  static_cast<CheckResult&>(result) = context.collector.take_result();
  result.ops = count_outcomes(history.operations);
  result.faults = std::move(injection_counts);
  return result;
}

}  // namespace faultline
