#include "checker/siblings/measures.h"

#include <algorithm>
#include <set>

#include "base/contains.h"
#include "history/error_names.h"

namespace faultline::kv {
namespace {

bool is_written_on_both_sides(const History& history, const NemesisOperation& injection,
                              Time healed) {
  std::set<bool> sides;
  for (auto op = std::ranges::lower_bound(history.operations, injection.end_time, {},
                                          &Operation::invocation_time);
       op != history.operations.end() && op->invocation_time < healed; ++op) {
    if (op->is_ok() && !op->is_read() && op->completion_time < healed) {
      sides.insert(contains(injection.nodes, op->node));
    }
  }
  return sides.size() == 2;
}

}  // namespace

void measure_availability(const History& history, AnomalyCollector& collector) {
  const auto rejected_count = std::ranges::count_if(history.operations, [&](const Operation& op) {
    return history.get_error(op) == error_name::unavailable ||
           history.get_error(op) == error_name::quorum_unmet;
  });
  collector.set_measure("refused", static_cast<double>(rejected_count));

  const NemesisOperation* injection = nullptr;
  int split_count = 0;
  for (const NemesisOperation& action : history.actions) {
    if (action.fault != fault::partition) continue;
    if (action.name == action::inject) injection = &action;
    if (action.name == action::inject || injection == nullptr) continue;
    // The partition ends with the fault's next operation: a partial recovery, or the undo.
    split_count += is_written_on_both_sides(history, *injection, action.start_time) ? 1 : 0;
    injection = nullptr;
    collector.set_measure("splits-written-on-both-sides", split_count);
  }
}

}  // namespace faultline::kv
