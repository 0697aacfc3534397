#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "checker/linear/crashed_operations.h"
#include "checker/linear/normalized_history.h"
#include "checker/linear/slot_set.h"

namespace faultline::linear {

// A configuration, as in Lowe's and Knossos's just-in-time linearization: the state after one
// linearization of the history so far, reduced to what can affect the rest of the search.
template <int WordCount>
struct Configuration {
  SlotSet<WordCount> linearized;  // the pending and crashed operations that have taken effect
  // The operations that had been invoked when the latest write took effect, and so can still be
  // linearized immediately before it.
  SlotSet<WordCount> insertable;
  std::uint32_t insertable_crashed_count = 0;
  std::uint32_t value = NormalizedHistory::initial;
  std::uint32_t cost = 0;  // a heuristic weight of the crashed operations that it consumed
};

// The operations that are pending at one point of a history, each in a slot of a bitset. A crashed
// operation has a slot only while some configurations have consumed it and others have not.
template <int WordCount>
class InFlightOperations {
 public:
  using SlotMask = SlotSet<WordCount>;
  struct PendingEntry {
    const NormalizedOperation* operation;
    int slot;
    bool is_optional;
  };
  struct SlotAssignment {
    std::uint32_t crashed_index;
    int slot;
  };
  struct SlotsByValue {
    SlotMask reads;
    SlotMask cas_from;
    SlotMask writers;  // the writes, `cas` operations and appends with this output
  };

  explicit InFlightOperations(const NormalizedHistory& normalized)
      : crashed(normalized),
        by_value_(normalized.value_count + 1),
        slot_by_crashed_index_(normalized.crashed.size(), -1) {}

  const SlotsByValue& get_slots_by_value(std::uint32_t value) const {
    return by_value_[std::min<std::size_t>(value, by_value_.size() - 1)];
  }
  const NormalizedOperation& get_operation(int slot) const { return *operations_[slot]; }
  SlotMask get_free_slots() const { return ~(pending | crashed_slots); }
  // Whether `first` returns before `second`. Ties are broken by invocation order.
  static bool returns_before(const NormalizedOperation& first, const NormalizedOperation& second) {
    return first.end != second.end ? first.end < second.end : &first < &second;
  }

  void add_entry(const PendingEntry& entry) {
    const NormalizedOperation& operation = *entry.operation;
    const SlotMask slot_mask = SlotMask::make_singleton(entry.slot);
    operations_[entry.slot] = &operation;
    pending |= slot_mask;
    if (entry.is_optional) optional_slots |= slot_mask;
    by_action_[static_cast<int>(operation.action)] |= slot_mask;
    SlotsByValue& value_slots = by_value_[operation.output];
    (operation.is_update() ? value_slots.writers : value_slots.reads) |= slot_mask;
    if (operation.action == RegisterAction::cas)
      by_value_[operation.precondition].cas_from |= slot_mask;
    entries.push_back(entry);
    auto position = entries.end() - 1;
    for (; position != entries.begin() && returns_before(*position[-1].operation, operation);
         --position)
      *position = position[-1];
    *position = entry;
  }

  void remove_next_returning() {
    const NormalizedOperation& removed = *entries.back().operation;
    const SlotMask slot_mask = SlotMask::make_singleton(entries.back().slot);
    entries.pop_back();
    pending -= slot_mask;
    optional_slots -= slot_mask;
    by_action_[static_cast<int>(removed.action)] -= slot_mask;
    by_value_[removed.output].reads -= slot_mask;
    by_value_[removed.output].writers -= slot_mask;
    if (removed.precondition != none) by_value_[removed.precondition].cas_from -= slot_mask;
  }

  // The slot of the crashed operation `crashed_index`, or -1.
  int get_crashed_slot(std::uint32_t crashed_index) const {
    return slot_by_crashed_index_[crashed_index];
  }
  void assign_slot(const SlotAssignment& assignment) {
    assignments.push_back(assignment);
    crashed_slots |= SlotMask::make_singleton(assignment.slot);
    slot_by_crashed_index_[assignment.crashed_index] = assignment.slot;
  }
  void release_slots(const SlotMask& slots) {
    std::erase_if(assignments, [&](const SlotAssignment& assignment) {
      if (slots.contains(assignment.slot)) slot_by_crashed_index_[assignment.crashed_index] = -1;
      return slots.contains(assignment.slot);
    });
    crashed_slots -= slots;
  }

  const SlotMask& get_slots_by_action(RegisterAction action) const {
    return by_action_[static_cast<int>(action)];
  }

  // A hash of the parts that must be equal for one configuration to dominate another.
  std::uint64_t compute_group_hash(const Configuration<WordCount>& configuration) const {
    return ((configuration.linearized & get_slots_by_action(RegisterAction::cas)) - optional_slots)
        .hash(configuration.value + 1);
  }

  // Whether every continuation of `right` is also possible from `left`, so that `right` can be
  // pruned. The `ignored` slots are not compared.
  bool dominates_configuration(const Configuration<WordCount>& left,
                               const Configuration<WordCount>& right,
                               const SlotMask& ignored) const {
    // An insertable write or append is always linearizable: the latest write overwrites it.
    const SlotMask overwritten =
        (get_slots_by_action(RegisterAction::write) | get_slots_by_action(RegisterAction::append)) &
        left.insertable;
    const SlotMask consumed =
        left.linearized - right.linearized - get_slots_by_action(RegisterAction::read) - ignored;
    const SlotMask outstanding =
        right.linearized - left.linearized - optional_slots - crashed_slots - overwritten;
    const SlotMask not_insertable = right.insertable - left.insertable - left.linearized;
    return !(consumed | outstanding | not_insertable) && left.value == right.value &&
           left.insertable_crashed_count >= right.insertable_crashed_count;
  }

  std::vector<PendingEntry> entries;  // sorted by return time, descending
  std::vector<SlotAssignment> assignments;
  SlotMask pending;
  SlotMask optional_slots;
  SlotMask crashed_slots;
  CrashedOperations crashed;
  std::uint32_t invoked_crashed_count = 0;

 private:
  std::array<const NormalizedOperation*, SlotMask::capacity> operations_;
  std::array<SlotMask, 4> by_action_;
  std::vector<SlotsByValue> by_value_;  // the last is for the states that only appends lead to
  std::vector<int> slot_by_crashed_index_;
};

}  // namespace faultline::linear
