#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "checker/linear/normalized_history.h"

namespace faultline::linear {

// The crashed operations: each may take effect once, at any time after its invocation, or never.
// Those with the same effect form an equivalence class, of which only the count matters. An
// operation is identified by its index in `NormalizedHistory::crashed`.
class CrashedOperations {
 public:
  struct EquivalenceClass {
    const NormalizedOperation* effect;
    std::vector<std::uint32_t> members;  // in invocation order
    std::uint32_t first_available = 0;   // all earlier members are consumed
  };

  explicit CrashedOperations(const NormalizedHistory& normalized);

  bool empty() const { return classes_.empty(); }
  std::span<const EquivalenceClass> get_writes() const { return get_group(value_count_); }
  std::span<const EquivalenceClass> get_appends() const { return get_group(value_count_ + 1); }
  std::span<const EquivalenceClass> get_cas_from(std::uint32_t value) const {
    return value < value_count_ ? get_group(value) : std::span<const EquivalenceClass>();
  }

  bool is_consumed(std::uint32_t crashed_index) const { return is_consumed_[crashed_index]; }
  void consume_operation(std::uint32_t crashed_index);
  std::size_t get_consumed_count() const { return trail_.size(); }
  // Backtracks: marks all but the first `count` consumed operations as available again.
  void backtrack_to(std::size_t count);

 private:
  std::span<const EquivalenceClass> get_group(std::uint32_t group) const {
    if (empty()) return {};
    return {classes_.data() + group_offsets_[group], classes_.data() + group_offsets_[group + 1]};
  }

  std::uint32_t value_count_;
  std::vector<EquivalenceClass> classes_;  // `cas` by precondition, then writes, then appends
  std::vector<std::uint32_t> group_offsets_;
  std::vector<std::uint32_t> class_indexes_;
  std::vector<bool> is_consumed_;
  std::vector<std::uint32_t> trail_;
};

}  // namespace faultline::linear
