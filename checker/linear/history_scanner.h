#pragma once

#include <algorithm>
#include <tuple>
#include <vector>

#include "checker/linear/linearizer.h"

namespace faultline::linear {

enum class ScanStatus : std::uint8_t {
  advanced,
  finished,
  blocked,   // no retained configuration can linearize the returning operation
  overflow,  // more operations are in flight than there are slots
};

// Scans a history's invocations and returns in time order, and maintains the set of reachable
// configurations.
template <int WordCount>
class HistoryScanner {
 public:
  using SlotMask = SlotSet<WordCount>;

  // The state from which a scan can resume.
  struct Checkpoint {
    std::size_t invoked_count = 0;
    std::size_t returned_count = 0;
    std::size_t consumed_crashed_count = 0;
    std::vector<typename InFlightOperations<WordCount>::PendingEntry> entries;
    std::vector<typename InFlightOperations<WordCount>::SlotAssignment> assignments;
    std::vector<Configuration<WordCount>> configurations{1};
    bool is_exhaustive = true;
  };

  HistoryScanner(const NormalizedHistory& normalized, BudgetTracker& budget_tracker)
      : normalized_(normalized),
        budget_tracker_(budget_tracker),
        in_flight_(normalized),
        linearizer_(normalized, in_flight_, budget_tracker) {
    in_flight_.entries.reserve(16);
    for (auto* configurations : {&configurations_, &waiting_, &kept_}) configurations->reserve(16);
    configurations_.emplace_back();
  }

  std::size_t get_returned_count() const { return returned_count_; }
  // Whether no configuration was dropped, so that `ScanStatus::blocked` refutes the history.
  bool is_exhaustive() const { return is_exhaustive_; }
  bool has_exhausted_slots() const { return linearizer_.has_exhausted_slots(); }
  const NormalizedOperation& get_returning_operation() const {
    return *in_flight_.entries.back().operation;
  }
  std::size_t get_invoked_count() const { return invoked_count_; }

  // Processes events up to and including the next return.
  ScanStatus advance_scan(const SearchParameters& parameters) {
    if (!invoke_operations()) return ScanStatus::overflow;
    if (in_flight_.entries.empty()) return ScanStatus::finished;
    const int slot = in_flight_.entries.back().slot;
    const bool is_optional = in_flight_.entries.back().is_optional;
    budget_tracker_.add_steps(configurations_.size());
    waiting_.clear();
    auto output = configurations_.begin();
    for (const Configuration<WordCount>& configuration : configurations_) {
      if (!configuration.linearized.contains(slot)) waiting_.push_back(configuration);
      if (configuration.linearized.contains(slot) || is_optional) *output++ = configuration;
    }
    configurations_.erase(output, configurations_.end());
    const std::size_t unchanged_count = configurations_.size();
    if (!waiting_.empty()) {
      invoke_crashed_operations();
      is_exhaustive_ &= linearizer_.linearize_slot(slot, waiting_, parameters, configurations_);
      if (configurations_.empty()) return ScanStatus::blocked;
    }
    in_flight_.remove_next_returning();
    clear_slots(SlotMask::make_singleton(slot));
    if (configurations_.size() > std::max<std::size_t>(unchanged_count, 1))
      prune_configurations(parameters);
    if (in_flight_.crashed_slots) release_agreed_slots();
    ++returned_count_;
    return ScanStatus::advanced;
  }

  Checkpoint make_checkpoint() const {
    constexpr std::size_t max_configuration_count = 64;
    const auto kept =
        configurations_.begin() + std::min(configurations_.size(), max_configuration_count);
    return {invoked_count_,
            returned_count_,
            in_flight_.crashed.get_consumed_count(),
            in_flight_.entries,
            in_flight_.assignments,
            {configurations_.begin(), kept},
            is_exhaustive_ && kept == configurations_.end()};
  }

  void restore_checkpoint(const Checkpoint& checkpoint) {
    while (!in_flight_.entries.empty()) in_flight_.remove_next_returning();
    in_flight_.release_slots(SlotMask(in_flight_.crashed_slots));
    in_flight_.crashed.backtrack_to(checkpoint.consumed_crashed_count);
    in_flight_.invoked_crashed_count = 0;
    for (const auto& entry : checkpoint.entries) in_flight_.add_entry(entry);
    for (const auto& assignment : checkpoint.assignments) in_flight_.assign_slot(assignment);
    invoked_count_ = checkpoint.invoked_count;
    returned_count_ = checkpoint.returned_count;
    configurations_ = checkpoint.configurations;
    is_exhaustive_ = checkpoint.is_exhaustive;
  }

  // Starts at `checkpoint` without assumptions about earlier operations: the register has any
  // value, no crashed operation is consumed, and each pending operation may already have taken
  // effect. If this scan is blocked before the operation `end_index` is invoked, the entire history
  // has no linearization. The `relaxed` operations are treated as timed out.
  void start_unconstrained(const Checkpoint& checkpoint, std::size_t end_index,
                           std::vector<const NormalizedOperation*> relaxed = {}) {
    relaxed_ = std::move(relaxed);
    if (checkpoint.returned_count == 0) {
      restore_checkpoint({});
      return;
    }
    Checkpoint unconstrained{.invoked_count = checkpoint.invoked_count,
                             .returned_count = checkpoint.returned_count,
                             .entries = checkpoint.entries,
                             .configurations = {}};
    std::vector<std::uint32_t> values{normalized_.value_count};
    SlotMask reads;
    for (auto& entry : unconstrained.entries) {
      entry.is_optional = true;
      if (!entry.operation->is_update()) reads |= SlotMask::make_singleton(entry.slot);
      values.push_back(entry.operation->precondition);
    }
    for (std::size_t index = checkpoint.invoked_count; index < end_index; ++index)
      values.push_back(normalized_.operations[index].precondition);
    std::ranges::sort(values);
    values.erase(std::unique(values.begin(), values.end()), values.end());
    for (const std::uint32_t value : values) {
      if (value != none)
        unconstrained.configurations.push_back({.linearized = reads, .value = value});
    }
    restore_checkpoint(unconstrained);
  }

 private:
  struct RankedConfiguration {
    std::uint64_t group_hash;
    std::int64_t rank;  // a configuration ranks below those that it dominates
    std::uint32_t index;
  };

  bool invoke_operations() {
    for (; invoked_count_ < normalized_.operations.size(); ++invoked_count_) {
      const NormalizedOperation& operation = normalized_.operations[invoked_count_];
      if (!in_flight_.entries.empty() && operation.begin > get_returning_operation().end) break;
      if (!in_flight_.get_free_slots()) return false;
      const int slot = in_flight_.get_free_slots().find_first();
      const bool is_relaxed = !relaxed_.empty() && std::ranges::binary_search(relaxed_, &operation);
      in_flight_.add_entry({&operation, slot, operation.is_optional || is_relaxed});
      if (operation.is_update()) continue;
      for (Configuration<WordCount>& configuration : configurations_) {
        configuration.linearized |= is_relaxed || configuration.value == operation.precondition
                                        ? SlotMask::make_singleton(slot)
                                        : SlotMask();
      }
    }
    return true;
  }

  void invoke_crashed_operations() {
    std::uint32_t& invoked_count = in_flight_.invoked_crashed_count;
    while (invoked_count < normalized_.crashed.size() &&
           normalized_.crashed[invoked_count].begin <= get_returning_operation().end)
      ++invoked_count;
  }

  void clear_slots(const SlotMask& slots) {
    for (Configuration<WordCount>& configuration : configurations_) {
      configuration.linearized -= slots;
      configuration.insertable -= slots;
    }
  }

  // Frees the slots of the crashed operations that all configurations have consumed, or none has.
  void release_agreed_slots() {
    SlotMask by_all = in_flight_.crashed_slots;
    SlotMask by_some;
    for (const Configuration<WordCount>& configuration : configurations_) {
      by_all &= configuration.linearized;
      by_some |= configuration.linearized;
    }
    const SlotMask agreed = by_all | (in_flight_.crashed_slots - by_some);
    if (!agreed) return;
    for (const auto& assignment : in_flight_.assignments) {
      if (by_all.contains(assignment.slot))
        in_flight_.crashed.consume_operation(assignment.crashed_index);
    }
    in_flight_.release_slots(agreed);
    clear_slots(agreed);
  }

  // Lower is better. Orders by cost, then by a score that rewards completed mandatory operations
  // and penalizes consumed reusable ones, then by the number of insertable crashed operations.
  std::int64_t compute_rank(const Configuration<WordCount>& configuration) const {
    constexpr std::int64_t score_range = 16384;
    constexpr int tie_break_range = 64;
    const SlotMask reusable = in_flight_.get_slots_by_action(RegisterAction::write) |
                              in_flight_.get_slots_by_action(RegisterAction::append) |
                              in_flight_.optional_slots;
    const SlotMask mandatory_cas =
        in_flight_.get_slots_by_action(RegisterAction::cas) - in_flight_.optional_slots;
    const int score =
        2 * (configuration.linearized - reusable - in_flight_.crashed_slots).count() +
        2 * (configuration.linearized & mandatory_cas).count() +
        (configuration.insertable | configuration.linearized).count() -
        3 * (configuration.linearized & (reusable | in_flight_.crashed_slots)).count();
    const auto late_crashed_count =
        static_cast<int>(in_flight_.invoked_crashed_count - configuration.insertable_crashed_count);
    const int tie_break = std::max(0, tie_break_range - 1 - late_crashed_count);
    return (configuration.cost * score_range - score) * tie_break_range - tie_break;
  }

  // Drops dominated configurations, and then the highest-ranked ones beyond `beam_width`.
  void prune_configurations(const SearchParameters& parameters) {
    ranked_.clear();
    for (std::uint32_t index = 0; index < configurations_.size(); ++index) {
      ranked_.push_back({in_flight_.compute_group_hash(configurations_[index]),
                         compute_rank(configurations_[index]), index});
    }
    std::ranges::sort(ranked_, {}, [](const RankedConfiguration& entry) {
      return std::pair(entry.group_hash, entry.rank);
    });
    const SlotMask ignored = parameters.is_greedy ? in_flight_.crashed_slots : SlotMask();
    if (ignored) is_exhaustive_ = false;
    std::size_t count = 0;
    for (const RankedConfiguration candidate : ranked_) {
      bool is_dominated = false;
      std::size_t other = count;
      for (; other > 0 && !is_dominated && ranked_[other - 1].group_hash == candidate.group_hash;
           --other) {
        is_dominated = in_flight_.dominates_configuration(
            configurations_[ranked_[other - 1].index], configurations_[candidate.index], ignored);
      }
      if (!is_dominated) ranked_[count++] = candidate;
      budget_tracker_.add_steps(count - other + 4);
      if (budget_tracker_.is_exhausted()) {
        is_exhaustive_ = false;
        break;
      }
    }
    ranked_.resize(count);
    if (count > parameters.beam_width) {
      is_exhaustive_ = false;
      std::ranges::nth_element(ranked_, ranked_.begin() + parameters.beam_width, {},
                               &RankedConfiguration::rank);
      ranked_.resize(parameters.beam_width);
    }
    kept_.clear();
    for (const RankedConfiguration& kept : ranked_) kept_.push_back(configurations_[kept.index]);
    configurations_.swap(kept_);
  }

  const NormalizedHistory& normalized_;
  BudgetTracker& budget_tracker_;
  InFlightOperations<WordCount> in_flight_;
  Linearizer<WordCount> linearizer_;
  std::size_t invoked_count_ = 0;
  std::size_t returned_count_ = 0;
  bool is_exhaustive_ = true;
  std::vector<const NormalizedOperation*> relaxed_;  // sorted
  std::vector<Configuration<WordCount>> configurations_;
  std::vector<Configuration<WordCount>> waiting_;
  std::vector<Configuration<WordCount>> kept_;
  std::vector<RankedConfiguration> ranked_;
};

}  // namespace faultline::linear
