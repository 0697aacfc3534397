#include "history/check_result.h"

#include <algorithm>
#include <array>
#include <utility>

namespace faultline {
namespace {

int get_reason_priority(Reason reason) {
  // Ascending. A failed cleanup matters more than the failure before it, and any abort more than
  // the evidence that it left incomplete. All other reasons rank between `none` and these.
  constexpr std::array ranked_reasons{Reason::nothing_checked, Reason::interrupted,
                                      Reason::harness_failed, Reason::not_recovered,
                                      Reason::anomaly};
  if (reason == Reason::none) return 0;
  const auto entry = std::ranges::find(ranked_reasons, reason);
  return entry == ranked_reasons.end() ? 1 : 2 + static_cast<int>(entry - ranked_reasons.begin());
}

Reason select_reason(Reason first, Reason second) {
  return get_reason_priority(second) > get_reason_priority(first) ? second : first;
}

}  // namespace

std::string_view get_name(Verdict verdict) {
  constexpr std::array<std::string_view, 3> names{"valid", "unknown", "invalid"};
  return names.at(static_cast<std::size_t>(verdict));
}

int get_exit_code(Verdict verdict) {
  constexpr std::array<int, 3> codes{0, 2, 1};
  return codes.at(static_cast<std::size_t>(verdict));
}

void merge_verdicts(CheckResult& result, Verdict verdict, Reason reason) {
  if (verdict == Verdict::unknown) {
    result.inconclusive_reason = select_reason(result.inconclusive_reason, reason);
  }
  if (verdict > result.verdict) {
    result.verdict = verdict;
    result.reason = reason;
  } else if (verdict == result.verdict) {
    result.reason = select_reason(result.reason, reason);
  }
}

void mark_inconclusive(CheckResult& result, Reason reason, std::string note) {
  merge_verdicts(result, Verdict::unknown, reason);
  result.notes.push_back(std::move(note));
}

}  // namespace faultline
