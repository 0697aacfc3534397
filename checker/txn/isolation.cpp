#include "checker/txn/isolation.h"

#include <algorithm>

#include "checker/txn/dependencies.h"
#include "checker/txn/edge_evidence.h"
#include "checker/txn/initial_value.h"
#include "checker/txn/minimize.h"
#include "checker/txn/schedule.h"
#include "checker/txn/view_schedule.h"

namespace faultline::txn {
namespace {

// Whether a graph without forbidden cycles may still hide a violation.
bool has_ambiguous_version_order(const TransactionHistory& history,
                                 const HistoryObservations& observations,
                                 const IsolationLevel& level) {
  if (level.strength <= IsolationStrength::committed) return false;
  if (!history.is_list_append) return true;
  // Appends that nobody saw fit into any serial order, but two snapshots may both exclude the
  // other.
  return level.strength != IsolationStrength::serializable &&
         std::ranges::any_of(observations.keys, [](const KeyObservations& key) {
           return key.unobserved_appends.size() > 1;
         });
}

// Each read of `history` must identify its version. `minimizes_witness` applies to `cycle`.
CheckResult find_anomalies(const TransactionHistory& history, const IsolationLevel& level,
                           const WitnessFormatOptions& format_options, const Budget& budget,
                           bool minimizes_witness) {
  constexpr std::size_t max_witness_size = 50;
  AnomalyCollector collector;
  const WitnessFormatter formatter(history, format_options);
  const HistoryObservations observations(history, level, formatter, collector);
  const DependencyGraph graph = infer_dependencies(history, observations, level, formatter);
  const CycleSearchResult search = find_cycles(graph, level, budget);
  for (const Cycle& cycle : search.cycles) {
    collector.add_anomaly(get_cycle_name(cycle), [&] {
      return formatter.make_witness(cycle,
                                    find_edge_evidence(history, observations, formatter, cycle));
    });
  }
  if (!search.is_complete) {
    collector.mark_inconclusive(Reason::time_limit,
                                "The search for G-single ran out of time. Raise --time-limit.");
  } else if (!collector.has_anomalies() &&
             has_ambiguous_version_order(history, observations, level)) {
    // This is NP-complete, and can only add to what the graph has shown, so it gets little time.
    Budget schedule_budget = budget;
    schedule_budget.max_steps =
        std::min<std::uint64_t>(budget.max_steps, 20'000'000 + 200 * history.steps.size());
    const ScheduleResult schedule =
        level.strength == IsolationStrength::consistent_view
            ? find_view_schedule(history, observations, graph, formatter, schedule_budget)
            : find_schedule(history, observations, graph, level, formatter, schedule_budget);
    if (schedule.verdict == Verdict::invalid) {
      const auto is_invalid = [&](const TransactionHistory& subset, const Budget& trial) {
        return find_anomalies(subset, level, {}, trial, false).verdict == Verdict::invalid;
      };
      std::vector<std::uint32_t> subset;
      if (minimizes_witness) subset = minimize_violation(history, is_invalid, budget.deadline);
      const bool is_complete = minimizes_witness && subset.size() <= max_witness_size;
      collector.add_anomaly("cycle", [&] {
        return formatter.make_witness(is_complete ? subset : schedule.blocked, level, is_complete);
      });
    } else if (schedule.verdict == Verdict::unknown) {
      collector.add_note(
          "The reads permit too many orders of some writes to search. The dependencies "
          "that they do show have no forbidden cycle, which is what valid means here.");
    }
  }
  return collector.take_result();
}

}  // namespace

void TransactionHistory::add_transaction(std::int64_t process, std::int64_t begin, std::int64_t end,
                                         Outcome outcome) {
  const std::uint32_t next = steps.size();
  transactions.push_back({process, begin, end, outcome, next, next});
}

void TransactionHistory::add_write(std::int64_t key, std::int64_t value) {
  add_read(key, {&value, 1});
  steps.back().is_write = true;
}

void TransactionHistory::add_read(std::int64_t key, std::span<const std::int64_t> read_values) {
  steps.push_back({key, values.size(), static_cast<std::uint32_t>(read_values.size())});
  values.insert(values.end(), read_values.begin(), read_values.end());
  transactions.back().end_step = steps.size();
}

CheckResult check_isolation(const TransactionHistory& history, const IsolationLevel& level,
                            const WitnessFormatOptions& format_options, const Budget& budget) {
  const auto check_resolved = [&](const TransactionHistory& resolved) {
    return find_anomalies(resolved, level, format_options, budget, true);
  };
  if (history.is_list_append || !history.initial_value) return check_resolved(history);
  return resolve_initial_reads(history, check_resolved);
}

}  // namespace faultline::txn
