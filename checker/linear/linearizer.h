#pragma once

#include <algorithm>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "checker/linear/in_flight_operations.h"

namespace faultline::linear {

// Trades the completeness of a scan for speed.
struct SearchParameters {
  std::size_t beam_width = 0;  // the maximum number of configurations that are kept
  bool is_greedy = false;      // uses crashed operations last, and compares only their total cost
  // If set, only crashed operations with this output are limited to one use. This relaxation admits
  // a superset of the linearizations with fewer distinct configurations, so it suits a refutation.
  std::optional<std::uint32_t> tracked_value;
};

// Just-in-time linearization (Lowe): an operation is linearized only when it returns, together with
// the pending operations that must precede it.
//
// A register's linearization is a sequence of blocks. A block is a write, followed by the updates
// (`cas`, `append`) and reads that depend on it. A write overwrites the previous state, so an
// entire block can later be inserted immediately before the latest write, if all of its operations
// had been invoked by then. No block is therefore built until one of its operations returns, and
// that operation has only three possible positions: in the current block, in a new block, or in an
// inserted block. A read is linearized as soon as the register has its value.
template <int WordCount>
class Linearizer {
 public:
  using SlotMask = SlotSet<WordCount>;
  using ConfigurationList = std::vector<Configuration<WordCount>>;

  // The maximum number of partial configurations for each unit of `beam_width`.
  static constexpr std::size_t partials_per_configuration = 8;
  static constexpr std::size_t bytes_per_configuration =
      partials_per_configuration * (6 * sizeof(Configuration<WordCount>) + 64);

  Linearizer(const NormalizedHistory& normalized, InFlightOperations<WordCount>& in_flight,
             BudgetTracker& budget_tracker)
      : prefixes_(normalized.prefixes.get()),
        in_flight_(in_flight),
        budget_tracker_(budget_tracker) {}

  // Appends to `results` the successors of the `waiting` configurations in which the operation in
  // `slot` is linearized. Returns whether the enumeration was exhaustive.
  bool linearize_slot(int slot, const ConfigurationList& waiting,
                      const SearchParameters& parameters, ConfigurationList& results) {
    returning_slot_ = slot;
    parameters_ = &parameters;
    results_ = &results;
    is_exhaustive_ = true;
    partials_.clear();
    if (indexed_count_ != 0) last_partial_by_group_.clear();
    indexed_count_ = 0;
    for (const Configuration<WordCount>& configuration : waiting) {
      partials_.push_back({configuration, configuration.value, BlockPosition::current_block, true});
      if (configuration.insertable.contains(slot) &&
          in_flight_.get_slots_by_action(RegisterAction::append).contains(slot))
        results.push_back(configuration);
    }
    // Breadth-first: each round consumes one more crashed operation, so the cheapest configurations
    // are found first.
    for (std::size_t next = 0, next_for_crashed = 0; next < partials_.size();) {
      for (; next < partials_.size(); ++next)
        extend_with_pending(PartialConfiguration(partials_[next]));
      if (in_flight_.invoked_crashed_count == 0 || in_flight_.crashed.empty()) break;
      if (parameters.is_greedy && !results.empty()) return false;
      for (; next_for_crashed < next; ++next_for_crashed) {
        extend_with_crashed(PartialConfiguration(partials_[next_for_crashed]));
      }
    }
    return is_exhaustive_;
  }

  // Whether a configuration was ever dropped because no slot was free for a crashed operation.
  bool has_exhausted_slots() const { return has_exhausted_slots_; }

 private:
  enum class BlockPosition : std::uint8_t { current_block, new_block, inserted_block };
  struct PartialConfiguration {
    Configuration<WordCount> configuration;
    std::uint32_t block_value;  // the value at the end of the block under construction
    BlockPosition position;
    bool is_initial = false;
    std::uint32_t previous = none;  // the previous index with the same group hash
  };

  SlotMask get_candidates(const Configuration<WordCount>& configuration,
                          BlockPosition position) const {
    return (position == BlockPosition::inserted_block ? configuration.insertable
                                                      : in_flight_.pending) -
           configuration.linearized;
  }

  // Whether a block that starts with `write` can contain the returning operation.
  bool may_enable_returning(const NormalizedOperation& write) const {
    const NormalizedOperation& returning = in_flight_.get_operation(returning_slot_);
    if (returning.action == RegisterAction::write) return &write == &returning;
    return write.output == returning.precondition || prefixes_ != nullptr ||
           in_flight_.get_slots_by_value(write.output).cas_from ||
           !in_flight_.crashed.get_cas_from(write.output).empty();
  }

  SlotMask get_equivalent_slots(const NormalizedOperation& operation) const {
    const SlotMask& same_action =
        operation.action == RegisterAction::cas
            ? in_flight_.get_slots_by_value(operation.precondition).cas_from
            : in_flight_.get_slots_by_action(operation.action);
    return same_action & in_flight_.get_slots_by_value(operation.output).writers;
  }

  // Symmetry reduction: of operations with the same effect, it suffices to try the one that returns
  // first.
  bool has_earlier_equivalent(int slot, const Configuration<WordCount>& configuration,
                              BlockPosition position) const {
    const NormalizedOperation& operation = in_flight_.get_operation(slot);
    SlotMask equivalents =
        (get_equivalent_slots(operation) & get_candidates(configuration, position)) -
        SlotMask::make_singleton(slot);
    if (!equivalents) return false;
    if (!in_flight_.optional_slots.contains(slot)) equivalents -= in_flight_.optional_slots;
    if (position == BlockPosition::current_block && !configuration.insertable.contains(slot))
      equivalents -= configuration.insertable;
    bool found = false;
    equivalents.for_each([&](int equivalent) {
      found |= in_flight_.returns_before(in_flight_.get_operation(equivalent), operation);
    });
    return found;
  }

  void extend_with_pending(const PartialConfiguration& partial) {
    const auto try_extend = [&](int slot, BlockPosition position) {
      if (has_earlier_equivalent(slot, partial.configuration, position)) return;
      extend_block(partial, position, in_flight_.get_operation(slot),
                   SlotMask::make_singleton(slot), 0);
    };
    const SlotMask updates = in_flight_.get_slots_by_value(partial.block_value).cas_from |
                             in_flight_.get_slots_by_action(RegisterAction::append);
    (updates & get_candidates(partial.configuration, partial.position)).for_each([&](int slot) {
      try_extend(slot, partial.position);
    });
    if (partial.position != BlockPosition::current_block) return;
    const SlotMask& writes = in_flight_.get_slots_by_action(RegisterAction::write);
    const bool may_insert = can_insert_block(partial);
    ((writes.contains(returning_slot_) ? SlotMask::make_singleton(returning_slot_) : writes) -
     partial.configuration.linearized)
        .for_each([&](int slot) {
          if (!may_enable_returning(in_flight_.get_operation(slot))) return;
          try_extend(slot, BlockPosition::new_block);
          if (may_insert && partial.configuration.insertable.contains(slot))
            try_extend(slot, BlockPosition::inserted_block);
        });
  }

  // Updates at the end of the current block can be deferred, unless a new block follows it.
  bool can_insert_block(const PartialConfiguration& partial) const {
    return partial.is_initial && partial.configuration.insertable.contains(returning_slot_);
  }

  void extend_with_crashed(const PartialConfiguration& partial) {
    const CrashedOperations& crashed = in_flight_.crashed;
    for (const auto& equivalence_class : crashed.get_cas_from(partial.block_value))
      consume_crashed(partial, partial.position, equivalence_class);
    for (const auto& equivalence_class : crashed.get_appends())
      consume_crashed(partial, partial.position, equivalence_class);
    if (partial.position != BlockPosition::current_block) return;
    budget_tracker_.add_steps(crashed.get_writes().size());
    for (const auto& equivalence_class : crashed.get_writes()) {
      if (!may_enable_returning(*equivalence_class.effect)) continue;
      consume_crashed(partial, BlockPosition::new_block, equivalence_class);
      if (can_insert_block(partial))
        consume_crashed(partial, BlockPosition::inserted_block, equivalence_class);
    }
  }

  void consume_crashed(const PartialConfiguration& partial, BlockPosition position,
                       const CrashedOperations::EquivalenceClass& equivalence_class) {
    const Configuration<WordCount>& configuration = partial.configuration;
    const NormalizedOperation& effect = *equivalence_class.effect;
    const std::uint32_t invoked_count = position == BlockPosition::inserted_block
                                            ? configuration.insertable_crashed_count
                                            : in_flight_.invoked_crashed_count;
    if (equivalence_class.members.front() >= invoked_count) return;
    if (parameters_->tracked_value && effect.output != *parameters_->tracked_value) {
      extend_block(partial, position, effect, {}, 0);
      return;
    }
    if (effect.action == RegisterAction::append &&
        prefixes_->get_next_state(partial.block_value, effect.output) ==
            prefixes_->get_unobserved_state()) {
      return;
    }
    SlotMask equivalents = get_equivalent_slots(effect) & get_candidates(configuration, position);
    if (position == BlockPosition::current_block) equivalents -= configuration.insertable;
    if (equivalents) return;

    const auto first = equivalence_class.members.begin() + equivalence_class.first_available;
    const auto last = std::lower_bound(first, equivalence_class.members.end(), invoked_count);
    const auto is_available = [&](std::uint32_t member) {
      const int slot = in_flight_.get_crashed_slot(member);
      return !in_flight_.crashed.is_consumed(member) &&
             (slot < 0 || !configuration.linearized.contains(slot));
    };
    auto member = last;
    if (position ==
        BlockPosition::current_block) {  // reserves the insertable ones for inserted blocks
      member = std::find_if(std::lower_bound(first, last, configuration.insertable_crashed_count),
                            last, is_available);
    }
    if (member == last) member = std::find_if(first, last, is_available);
    if (member == last || !ensure_slot(*member)) return;
    // A crashed write has no precondition, so consuming it costs more than a `cas` or an append.
    // The cost also rises as the equivalence class is depleted.
    constexpr int write_cost_factor = 3;
    constexpr int base_cost = 4;
    constexpr int depletion_cost = 16;
    const int cost_factor = effect.action == RegisterAction::write ? write_cost_factor : 1;
    const std::uint32_t cost = cost_factor * (base_cost + depletion_cost / (last - member));
    extend_block(partial, position, effect,
                 SlotMask::make_singleton(in_flight_.get_crashed_slot(*member)), cost);
  }

  bool ensure_slot(std::uint32_t crashed_index) {
    constexpr int reserved_slot_count = SlotMask::capacity / 4;
    if (in_flight_.get_crashed_slot(crashed_index) >= 0) return true;
    if (in_flight_.get_free_slots().count() <= reserved_slot_count) {
      has_exhausted_slots_ = true;
      is_exhaustive_ = false;
      return false;
    }
    in_flight_.assign_slot({crashed_index, in_flight_.get_free_slots().find_first()});
    return true;
  }

  // Appends `operation` to a block. `slot_mask` has its slot, or is empty if it has none.
  void extend_block(const PartialConfiguration& from, BlockPosition position,
                    const NormalizedOperation& operation, const SlotMask& slot_mask,
                    std::uint32_t cost) {
    constexpr std::uint64_t steps_per_extension = 4;
    constexpr std::size_t extra_partial_count = 32;
    budget_tracker_.add_steps(steps_per_extension);
    PartialConfiguration partial{from.configuration, operation.output, position};
    Configuration<WordCount>& configuration = partial.configuration;
    if (operation.action == RegisterAction::append) {
      partial.block_value = prefixes_->get_next_state(from.block_value, operation.output);
      if (partial.block_value == prefixes_->get_unobserved_state() &&
          !slot_mask.contains(returning_slot_))
        return;
    } else if (operation.action == RegisterAction::write && position == BlockPosition::new_block) {
      configuration.insertable = in_flight_.pending;
      configuration.insertable_crashed_count = in_flight_.invoked_crashed_count;
    }
    if (position != BlockPosition::inserted_block) configuration.value = partial.block_value;
    configuration.linearized |=
        slot_mask | (in_flight_.get_slots_by_value(partial.block_value).reads &
                     get_candidates(configuration, position));
    configuration.cost += cost;
    const bool is_finished = configuration.linearized.contains(returning_slot_);
    if (is_finished && position != BlockPosition::inserted_block) {
      results_->push_back(configuration);
      return;
    }
    if (partials_.size() >=
            parameters_->beam_width * partials_per_configuration + extra_partial_count ||
        budget_tracker_.is_exhausted()) {
      is_exhaustive_ = false;
    } else if (is_undominated(partial)) {
      partials_.push_back(partial);
    } else {
      return;
    }
    // An inserted block cannot be extended later, so it is tried both as it is and with more
    // updates.
    if (is_finished) results_->push_back(configuration);
  }

  // Whether no earlier partial configuration dominates `partial`. While there are few, the test
  // costs more than it saves, and is skipped.
  bool is_undominated(const PartialConfiguration& partial) {
    constexpr std::size_t min_indexed_count = 24;
    if (partials_.size() < min_indexed_count) return true;
    const auto compute_group_hash = [&](const PartialConfiguration& candidate) {
      return in_flight_.compute_group_hash(candidate.configuration) + candidate.block_value * 4 +
             static_cast<int>(candidate.position);
    };
    for (; indexed_count_ < partials_.size(); ++indexed_count_) {
      PartialConfiguration& is_new = partials_[indexed_count_];
      is_new.previous = std::exchange(
          last_partial_by_group_.try_emplace(compute_group_hash(is_new), none).first->second,
          indexed_count_);
    }
    const auto latest = last_partial_by_group_.find(compute_group_hash(partial));
    if (latest == last_partial_by_group_.end()) return true;
    for (std::uint32_t index = latest->second; index != none; index = partials_[index].previous) {
      const PartialConfiguration& other = partials_[index];
      budget_tracker_.add_steps(1);
      if (other.block_value == partial.block_value && other.position == partial.position &&
          other.configuration.linearized.contains(returning_slot_) ==
              partial.configuration.linearized.contains(returning_slot_) &&
          in_flight_.dominates_configuration(other.configuration, partial.configuration, {})) {
        return false;
      }
    }
    return true;
  }

  PrefixStates* prefixes_;
  InFlightOperations<WordCount>& in_flight_;
  BudgetTracker& budget_tracker_;
  int returning_slot_ = 0;
  const SearchParameters* parameters_ = nullptr;
  ConfigurationList* results_ = nullptr;
  bool is_exhaustive_ = true;
  bool has_exhausted_slots_ = false;
  std::vector<PartialConfiguration> partials_;
  absl::flat_hash_map<std::uint64_t, std::uint32_t>
      last_partial_by_group_;  // indexes into `partials_`
  std::uint32_t indexed_count_ = 0;
};

}  // namespace faultline::linear
