#include "search/shrink/reduction.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

namespace faultline {
namespace {

constexpr auto round_delays = std::to_array<Duration>({10ms, 100ms, 1s, 3s, 10s, 30s, 60s});
// The nemesis starts an admin command on all of its nodes within this time.
constexpr Duration max_merge_delay = 100ms;
// In a shorter sequence, a delay is unlikely to replace two steps.
constexpr std::size_t min_size_for_delay = 6;

// The steps after the range keep their start times.
Sequence remove_range(Sequence sequence, std::size_t first, std::size_t last) {
  for (std::size_t index = first; index < last && last < sequence.size(); ++index) {
    sequence[last].delay += sequence[index].delay;
    sequence[last].is_concurrent &= sequence[index].is_concurrent;
  }
  sequence.erase(sequence.begin() + first, sequence.begin() + last);
  return sequence;
}

// Each of these simplifies `step`, and returns whether that changed it.
using StepSimplifier = bool (*)(SequenceStep& step);

bool make_sequential(SequenceStep& step) { return std::exchange(step.is_concurrent, false); }

bool remove_delay(SequenceStep& step) { return std::exchange(step.delay, 0s) != 0s; }

bool make_immediate(SequenceStep& step) {
  const bool had_delay = remove_delay(step);
  return make_sequential(step) || had_delay;
}

bool remove_reach(SequenceStep& step) {
  return std::exchange(step.reachable_nodes, std::nullopt).has_value();
}

// Unnamed rules accumulate, and an unnamed heal removes them all.
bool remove_rule_name(SequenceStep& step) {
  std::string name;
  if (auto* links = std::get_if<LinkOperation>(&step.fault)) name.swap(links->name);
  if (auto* heal = std::get_if<HealOperation>(&step.fault)) name.swap(heal->name);
  return !name.empty();
}

// A final read implies steps that heal the cluster first.
bool make_non_final(SequenceStep& step) {
  if (!step.call || !step.call->op.is_final || step.call->op.is_replica_read()) return false;
  step.call->op.is_final = false;
  return true;
}

class SequenceReducer {
 public:
  SequenceReducer(Sequence sequence, const SequencePredicate& is_failing)
      : sequence_(std::move(sequence)), is_failing_(is_failing) {}

  Sequence run_reduction() {
    // Without delays, most of the later replays are much shorter.
    simplify_all_steps(make_immediate);
    remove_steps();
    std::size_t previous_size = 0;
    while (sequence_.size() != previous_size) {
      previous_size = sequence_.size();
      for (const StepSimplifier simplify :
           {make_immediate, make_sequential, remove_delay, make_non_final}) {
        simplify_each_step(simplify);
      }
      const Sequence merged = merge_maintenance_steps(sequence_);
      if (merged.size() < sequence_.size()) try_candidate(merged);
      remove_ranges(1);
    }
    replace_steps_by_delay();
    simplify_each_step(remove_reach);
    simplify_all_steps(remove_rule_name);
    for (std::size_t index = 0; index < sequence_.size(); ++index) round_delay(index);
    remove_steps();
    return std::move(sequence_);
  }

 private:
  bool try_candidate(Sequence candidate) {
    if (!is_failing_(candidate)) return false;
    sequence_ = std::move(candidate);
    return true;
  }

  void remove_steps() {
    for (std::size_t length = sequence_.size() / 2; length > 1; length /= 2) remove_ranges(length);
    while (remove_ranges(1)) {
    }
  }

  // Tries to remove each range of `length` steps, from the end. Returns whether any was removed.
  bool remove_ranges(std::size_t length) {
    const std::size_t initial_size = sequence_.size();
    for (std::size_t last = initial_size; last > 0;) {
      const std::size_t first = last - std::min(last, length);
      try_candidate(remove_range(sequence_, first, last));
      last = first;
    }
    return sequence_.size() < initial_size;
  }

  // Some steps, such as reads that time out, are needed only because time passes during them.
  void replace_steps_by_delay() {
    if (sequence_.size() < min_size_for_delay || sequence_.back().is_concurrent) return;
    const Sequence original = sequence_;
    Sequence delayed = sequence_;
    delayed.back().delay += hint_replay_time;
    if (!try_candidate(std::move(delayed))) return;
    remove_steps();
    // The delay becomes a step itself.
    if (sequence_.size() + 1 >= original.size()) sequence_ = original;
  }

  bool simplify_all_steps(StepSimplifier simplify) {
    Sequence candidate = sequence_;
    bool is_changed = false;
    for (SequenceStep& step : candidate) is_changed |= simplify(step);
    return !is_changed || try_candidate(std::move(candidate));
  }

  void simplify_each_step(StepSimplifier simplify) {
    if (simplify_all_steps(simplify)) return;
    for (std::size_t index = sequence_.size(); index-- > 0;) {
      Sequence candidate = sequence_;
      if (simplify(candidate[index])) try_candidate(std::move(candidate));
    }
  }

  // Uses the shortest round delay that works, or else rounds to milliseconds.
  void round_delay(std::size_t index) {
    const Duration delay = sequence_[index].delay;
    if (delay == 0s) return;
    Sequence candidate = sequence_;
    for (const Duration rounded : round_delays) {
      if (rounded == delay) return;
      if (rounded < 1s && !candidate[index].is_concurrent) continue;
      candidate[index].delay = rounded;
      if (try_candidate(candidate)) return;
      if (rounded > delay) break;
    }
    candidate[index].delay = std::chrono::ceil<std::chrono::milliseconds>(delay);
    try_candidate(std::move(candidate));
  }

  Sequence sequence_;
  const SequencePredicate& is_failing_;
};

}  // namespace

Sequence reduce_sequence(Sequence sequence, const SequencePredicate& is_failing) {
  return SequenceReducer(std::move(sequence), is_failing).run_reduction();
}

Sequence merge_maintenance_steps(const Sequence& sequence) {
  Sequence merged;
  Duration skipped_delay = 0s;
  for (const SequenceStep& step : sequence) {
    const auto* current = std::get_if<MaintenanceOperation>(&step.fault);
    auto* previous =
        merged.empty() ? nullptr : std::get_if<MaintenanceOperation>(&merged.back().fault);
    if (current == nullptr || previous == nullptr || current->command != previous->command ||
        step.is_final_repair || step.delay > max_merge_delay) {
      merged.push_back(step);
      merged.back().delay += std::exchange(skipped_delay, 0s);
      continue;
    }
    for (const NodeId node : current->nodes) {
      if (!contains(previous->nodes, node)) previous->nodes.push_back(node);
    }
    skipped_delay += step.delay;
  }
  return merged;
}

}  // namespace faultline
