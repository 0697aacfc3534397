#include "search/shrink/candidates.h"

#include <algorithm>
#include <array>
#include <utility>

#include "search/shrink/reduction.h"

namespace faultline {
namespace {

// Which client operations of a timeline are replayed.
enum class OperationScope : std::uint8_t { witness, near_witness, all };
constexpr std::uint64_t scope_count = 3;
// With `near_witness`, how many operations are kept before each one of the witness.
constexpr int preceding_operation_count = 4;

// What decides which messages are delivered.
enum class ReplayMode : std::uint8_t {
  observed_reach,       // one step at a time, with `reach` instead of link rules
  deterministic_links,  // one step at a time, with the link rules made deterministic
  original_links,       // one step at a time
  original_timing,      // every step starts at its time in the run
};

// Longer than the pause after a statement, and shorter than any request timeout.
constexpr Duration certain_delay = 600ms;
// A delay on every link that dwarfs the random latencies, so that the start times of concurrent
// operations alone decide the order of their messages.
constexpr Duration uniform_delay = 20ms;

using TimelineEntries = std::vector<TimelineEntry>;

bool is_link_entry(const TimelineEntry& entry) { return is_link_fault(entry.step); }

TimelineEntries select_entries(const Timeline& timeline, OperationScope scope) {
  TimelineEntries selected;
  int remaining_count = 0;
  for (auto entry = timeline.entries.rbegin(); entry != timeline.entries.rend(); ++entry) {
    if (entry->is_in_witness) {
      remaining_count = scope == OperationScope::near_witness ? preceding_operation_count : 0;
    } else if (entry->step.call && scope != OperationScope::all) {
      if (remaining_count == 0) continue;
      --remaining_count;
    }
    selected.push_back(*entry);
  }
  std::ranges::reverse(selected);
  return selected;
}

// Keeps the intervals between start times, except that the recovery takes a fixed time.
Sequence make_sequence(const TimelineEntries& entries, bool is_concurrent) {
  Sequence sequence;
  bool is_recovered = false;
  Time previous_start = entries.empty() ? Time() : entries.front().start_time;
  for (const TimelineEntry& entry : entries) {
    SequenceStep& step = sequence.emplace_back(entry.step);
    const Duration interval = entry.start_time - std::exchange(previous_start, entry.start_time);
    if (is_after_recovery(step)) {
      if (!std::exchange(is_recovered, true)) step.delay = hint_replay_time;
      continue;
    }
    step.is_concurrent |= is_concurrent;
    if (step.delay == 0s) step.delay = interval;
  }
  return merge_maintenance_steps(sequence);
}

SequenceStep make_link_step(LinkRule rule) { return {.fault = LinkOperation{{std::move(rule)}}}; }

// Drops the messages of `kind`, either throughout or during one random step.
void add_message_drop(Sequence& sequence, internode::MessageKind kind, Random& random) {
  std::size_t index = 0;
  if (!sequence.empty() && random.next_bool(1, 2)) {
    index = random.next_below(sequence.size());
    sequence.insert(sequence.begin() + index + 1, {.fault = HealOperation()});
  }
  sequence.insert(sequence.begin() + index, make_link_step({.kinds = {kind}}));
}

// Hints may have to be replayed before the last step, or must not be. A last read at ALL queries
// the replica with the wrong data, whichever that is.
void perturb_ending(Sequence& sequence, Random& random) {
  if (sequence.empty()) return;
  if (random.next_bool(1, 2)) {
    for (SequenceStep& step : sequence) {
      if (!step.is_concurrent) step.delay = 0s;
    }
  }
  SequenceStep& last = sequence.back();
  if (!last.call || !last.call->op.is_read() || last.is_concurrent || is_after_recovery(last))
    return;
  if (random.next_bool(1, 3)) last.delay = hint_replay_time;
  if (!is_serial(last.call->op.level) && random.next_bool(1, 2)) {
    last.call->op.level = ConsistencyLevel::all;
    last.reachable_nodes.reset();
  }
}

// Makes some operations concurrent with their predecessor, a few message delays later. Those that
// overlapped in the run are the most likely.
void add_overlaps(TimelineEntries& entries, Random& random) {
  for (std::size_t index = 1; index < entries.size(); ++index) {
    const TimelineEntry& previous = entries[index - 1];
    SequenceStep& step = entries[index].step;
    const bool did_overlap = entries[index].start_time < previous.end_time;
    if (!step.call || !previous.step.call || !random.next_bool(did_overlap ? 3 : 1, 4)) continue;
    step.is_concurrent = true;
    step.delay = uniform_delay / 2 + uniform_delay * random.next_between(0, 5);
  }
}

}  // namespace

Sequence make_replay(const Timeline& timeline, std::uint64_t form) {
  constexpr std::uint64_t forms_per_scope = replay_form_count / scope_count;
  const auto replay_form = static_cast<ReplayMode>(form % forms_per_scope);
  TimelineEntries entries =
      select_entries(timeline, static_cast<OperationScope>(form / forms_per_scope));
  if (replay_form == ReplayMode::observed_reach) std::erase_if(entries, is_link_entry);
  for (TimelineEntry& entry : entries) {
    if (replay_form != ReplayMode::observed_reach) entry.step.reachable_nodes.reset();
    if (replay_form == ReplayMode::deterministic_links) make_deterministic(entry.step.fault);
  }
  return make_sequence(entries, replay_form == ReplayMode::original_timing);
}

Sequence make_perturbed_replay(const Timeline& timeline, Random random) {
  TimelineEntries entries = select_entries(
      timeline, random.next_bool(1, 2) ? OperationScope::witness : OperationScope::near_witness);
  const bool has_overlaps = random.next_bool(1, 3);
  if (has_overlaps || random.next_bool(2, 3)) std::erase_if(entries, is_link_entry);
  if (random.next_bool(1, 2)) {
    std::erase_if(entries, [](const TimelineEntry& entry) {
      return !entry.step.call && !entry.step.is_final_repair && !is_link_entry(entry);
    });
  }

  const int random_reach_percent = random.pick_element(std::array{0, 30, 60});
  for (TimelineEntry& entry : entries) {
    SequenceStep& step = entry.step;
    make_deterministic(step.fault);
    if (!step.call || is_after_recovery(step)) continue;
    if (has_overlaps) step.reachable_nodes.reset();
    if (random.next_bool(random_reach_percent, 100)) {
      step.reachable_nodes = pick_reachable_nodes(step.call->op.node, timeline.node_count, random);
    }
  }
  if (has_overlaps) add_overlaps(entries, random);

  Sequence sequence = make_sequence(entries, false);
  perturb_ending(sequence, random);
  if (has_overlaps) {
    sequence.insert(sequence.begin(), make_link_step({.loss_percent = 0, .delay = uniform_delay}));
  } else if (!timeline.late_kinds.empty() && random.next_bool(1, 2)) {
    add_message_drop(sequence, random.pick_element(timeline.late_kinds), random);
  }
  return sequence;
}

NodeIds pick_reachable_nodes(NodeId node, std::size_t node_count, Random& random) {
  const std::uint64_t excluded = random.next_below(node_count);
  NodeIds nodes;
  for (std::size_t other = 0; other < node_count; ++other) {
    if (other == node || (other != excluded && random.next_bool(2, 3))) nodes.push_back(other);
  }
  return nodes;
}

void make_deterministic(FaultOperation& fault) {
  auto* const links = std::get_if<LinkOperation>(&fault);
  if (links == nullptr) return;
  for (LinkRule& rule : links->rules) {
    if (rule.loss_percent > 0) {
      rule = {rule.from, rule.to, rule.kinds};
    } else {
      rule = {rule.from, rule.to, rule.kinds, 0, std::max(rule.delay, certain_delay)};
    }
  }
}

}  // namespace faultline
