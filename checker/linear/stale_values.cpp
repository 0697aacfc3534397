#include "checker/linear/stale_values.h"

#include <algorithm>

namespace faultline::linear {
namespace {

// Tracks two completed operations: the last one invoked, and the last one invoked with a different
// output.
class LatestInvocations {
 public:
  void add_operation(const NormalizedOperation& operation) {
    if (first_ == nullptr || operation.begin > first_->begin) {
      if (first_ != nullptr && first_->output != operation.output) second_ = first_;
      first_ = &operation;
    } else if (operation.output != first_->output &&
               (second_ == nullptr || operation.begin > second_->begin)) {
      second_ = &operation;
    }
  }
  const NormalizedOperation* find_with_other_value(std::uint32_t value) const {
    return first_ != nullptr && first_->output == value ? second_ : first_;
  }

 private:
  const NormalizedOperation* first_ = nullptr;
  const NormalizedOperation* second_ = nullptr;
};

// For each operation, the latest proof that the register held a different value before its
// invocation.
std::vector<const NormalizedOperation*> find_overwriting_operations(
    const NormalizedHistory& normalized, const std::vector<const NormalizedOperation*>& by_end) {
  std::vector<const NormalizedOperation*> found;
  found.reserve(normalized.operations.size());
  LatestInvocations latest;
  auto ended = by_end.begin();
  for (const NormalizedOperation& operation : normalized.operations) {
    for (; ended != by_end.end() && (*ended)->end < operation.begin; ++ended)
      latest.add_operation(**ended);
    found.push_back(latest.find_with_other_value(operation.precondition));
  }
  return found;
}

// The violation of an `operation` that returned before any write of its value was invoked.
LinearizabilityResult make_unwritten_result(const RegisterHistory& history,
                                            const NormalizedOperation& operation) {
  const RegisterOperation& reader = history.ops[operation.source];
  const std::int64_t value = reader.action == RegisterAction::cas ? reader.expected : reader.value;
  LinearizabilityResult result{.verdict = Verdict::invalid,
                               .violation_kind = ViolationKind::unwritten,
                               .ops = {operation.source}};
  for (std::size_t index = 0; index < history.ops.size(); ++index) {
    const RegisterOperation& op = history.ops[index];
    const bool writes = op.action == RegisterAction::write ||
                        (op.action == RegisterAction::cas && op.expected != value);
    if (!writes || op.value != value) continue;
    if (op.outcome == Outcome::fail && op.begin <= operation.end) {
      result.violation_kind = ViolationKind::failed_write;
      result.ops = {index, operation.source};
    } else if (op.outcome != Outcome::fail && result.violation_kind == ViolationKind::unwritten) {
      result.violation_kind = ViolationKind::future_write;
      result.ops = {index, operation.source};
    }
  }
  return result;
}

}  // namespace

std::optional<LinearizabilityResult> find_stale_value(const RegisterHistory& history,
                                                      const NormalizedHistory& normalized) {
  if (normalized.prefixes) return std::nullopt;
  std::vector<const NormalizedOperation*> by_end;
  for (const NormalizedOperation& operation : normalized.operations) {
    if (!operation.is_optional) by_end.push_back(&operation);
  }
  std::ranges::stable_sort(by_end, {}, &NormalizedOperation::end);
  const std::vector<const NormalizedOperation*> others =
      find_overwriting_operations(normalized, by_end);

  // For each value, of the writes begun so far, the one that may have taken effect last.
  std::vector<const NormalizedOperation*> writers(normalized.value_count);
  const auto admit_writers = [&](auto& next, const std::vector<NormalizedOperation>& operations,
                                 std::int64_t now) {
    for (; next != operations.end() && next->begin <= now; ++next) {
      const NormalizedOperation*& writer = writers[next->output];
      if (next->is_update() && (writer == nullptr || next->end > writer->end)) writer = &*next;
    }
  };
  auto next_operation = normalized.operations.begin();
  auto next_crashed = normalized.crashed.begin();
  for (const NormalizedOperation* operation : by_end) {
    if (operation->precondition == none) continue;
    admit_writers(next_operation, normalized.operations, operation->end);
    admit_writers(next_crashed, normalized.crashed, operation->end);
    const NormalizedOperation* writer = writers[operation->precondition];
    if (writer == nullptr && operation->precondition != NormalizedHistory::initial) {
      return make_unwritten_result(history, *operation);
    }
    const NormalizedOperation* other = others[operation - normalized.operations.data()];
    if (other == nullptr || (writer != nullptr && writer->end >= other->begin)) continue;
    LinearizabilityResult result{.verdict = Verdict::invalid,
                                 .violation_kind = ViolationKind::overwritten};
    if (writer != nullptr) result.ops.push_back(writer->source);
    result.ops.insert(result.ops.end(), {other->source, operation->source});
    return result;
  }
  return std::nullopt;
}

}  // namespace faultline::linear
