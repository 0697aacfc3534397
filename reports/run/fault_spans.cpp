#include "reports/run/fault_spans.h"

#include <algorithm>
#include <map>

#include "base/text.h"

namespace faultline {
namespace {

constexpr std::size_t max_chart_span_count = 2000;
constexpr std::size_t max_witness_span_count = 8;

Time get_end_time(const Operation& op) {
  return op.completion_time == Time::max() ? op.invocation_time : op.completion_time;
}

}  // namespace

std::vector<FaultSpan> compute_fault_spans(const History& history) {
  const bool is_run_complete =
      std::ranges::count(history.actions, action::final_reads, &NemesisOperation::name) > 0;
  std::vector<FaultSpan> spans;
  std::map<std::string_view, std::size_t> last_of_kind;
  std::map<std::string_view, bool> was_healed;
  for (const NemesisOperation& action : history.actions) {
    const Time ended = std::min(action.end_time, history.end_time);
    // A partial recovery replaces the injected fault with a milder one.
    const bool is_recovery =
        action.name == action::recover_partly && last_of_kind.contains(action.fault);
    if (is_recovery) spans[last_of_kind.at(action.fault)].to = ended;
    if (action.name == action::inject || is_recovery) {
      last_of_kind[action.fault] = spans.size();
      spans.push_back({action.fault, action.text, action.start_time, ended, action.error});
    } else if (const auto last = last_of_kind.find(action.fault);
               action.name == action::undo && last != last_of_kind.end()) {
      spans[last->second].to = ended;
      last_of_kind.erase(last);
      was_healed[action.fault] = true;
    }
  }
  // In a complete run, a fault without a heal event, such as a flush, is instantaneous.
  if (is_run_complete) return spans;
  for (const auto& [kind, index] : last_of_kind) {
    const bool is_first = std::ranges::count(spans, kind, &FaultSpan::kind) == 1;
    if (is_first || was_healed[kind]) spans[index].to = history.end_time;
  }
  return spans;
}

std::vector<FaultSpan> merge_fault_spans(const std::vector<FaultSpan>& spans) {
  const std::size_t group_size = spans.size() / max_chart_span_count + 1;
  std::vector<FaultSpan> groups;
  std::map<std::string_view, std::pair<std::size_t, std::size_t>> open_groups;  // index and size
  for (const FaultSpan& span : spans) {
    auto& [index, size] = open_groups[span.kind];
    if (size % group_size == 0) {
      index = groups.size();
      size = 1;
      groups.push_back(span);
    } else {
      ++size;
      groups[index] = {span.kind, format_count(size, "injection"), groups[index].from, span.to};
    }
  }
  return groups;
}

std::vector<FaultSpan> find_overlapping_spans(const std::vector<FaultSpan>& spans,
                                              const std::vector<const Operation*>& ops) {
  Time from = Time::max();
  Time to{};
  for (const Operation* op : ops) {
    from = std::min(from, op->invocation_time);
    to = std::max(to, get_end_time(*op));
  }
  std::vector<FaultSpan> found;
  std::ranges::copy_if(spans, std::back_inserter(found),
                       [&](const FaultSpan& span) { return span.from <= to && span.to >= from; });
  std::ranges::stable_sort(found, {}, [&](const FaultSpan& span) {
    Duration nearest = Duration::max();
    for (const Operation* op : ops) {
      nearest = std::min(
          nearest, std::max({0ns, span.from - get_end_time(*op), op->invocation_time - span.to}));
    }
    return nearest;
  });
  found.resize(std::min(found.size(), max_witness_span_count));
  std::ranges::stable_sort(found, {}, &FaultSpan::from);
  return found;
}

}  // namespace faultline
