#include "checker/linear/crashed_operations.h"

#include <algorithm>
#include <numeric>
#include <tuple>

namespace faultline::linear {

CrashedOperations::CrashedOperations(const NormalizedHistory& normalized)
    : value_count_(normalized.value_count),
      class_indexes_(normalized.crashed.size()),
      is_consumed_(normalized.crashed.size()) {
  if (normalized.crashed.empty()) return;
  std::vector<bool> is_observed(value_count_, normalized.prefixes != nullptr);
  for (const auto* operations : {&normalized.operations, &normalized.crashed}) {
    for (const NormalizedOperation& operation : *operations) {
      if (operation.precondition != none) is_observed[operation.precondition] = true;
    }
  }
  std::vector<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>> useful;
  for (std::uint32_t crashed_index = 0; crashed_index < normalized.crashed.size();
       ++crashed_index) {
    const NormalizedOperation& operation = normalized.crashed[crashed_index];
    std::uint32_t group = operation.precondition;
    if (operation.action == RegisterAction::write) group = value_count_;
    if (operation.action == RegisterAction::append) group = value_count_ + 1;
    if (is_observed[operation.output]) useful.emplace_back(group, operation.output, crashed_index);
  }
  std::ranges::sort(useful);
  group_offsets_.resize(value_count_ + 3);
  for (const auto& [group, output, crashed_index] : useful) {
    if (group_offsets_[group + 1] == 0 || classes_.back().effect->output != output) {
      classes_.push_back({.effect = &normalized.crashed[crashed_index]});
      ++group_offsets_[group + 1];
    }
    classes_.back().members.push_back(crashed_index);
    class_indexes_[crashed_index] = classes_.size() - 1;
  }
  std::partial_sum(group_offsets_.begin(), group_offsets_.end(), group_offsets_.begin());
}

void CrashedOperations::consume_operation(std::uint32_t crashed_index) {
  is_consumed_[crashed_index] = true;
  trail_.push_back(crashed_index);
  EquivalenceClass& equivalence_class = classes_[class_indexes_[crashed_index]];
  while (equivalence_class.first_available < equivalence_class.members.size() &&
         is_consumed_[equivalence_class.members[equivalence_class.first_available]])
    ++equivalence_class.first_available;
}

void CrashedOperations::backtrack_to(std::size_t count) {
  for (; trail_.size() > count; trail_.pop_back()) {
    const std::uint32_t crashed_index = trail_.back();
    is_consumed_[crashed_index] = false;
    EquivalenceClass& equivalence_class = classes_[class_indexes_[crashed_index]];
    while (equivalence_class.first_available > 0 &&
           equivalence_class.members[equivalence_class.first_available - 1] >= crashed_index)
      --equivalence_class.first_available;
  }
}

}  // namespace faultline::linear
