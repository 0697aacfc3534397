#include "checker/txn/schedule.h"

#include <algorithm>
#include <set>

#include <absl/container/flat_hash_set.h>

#include "base/random.h"

namespace faultline::txn {
namespace {

// A depth-first search over the order of events. Node n of the graph has two: 2n takes its
// snapshot and 2n + 1 commits. Under serializability, the first event does both and the second is
// unused. What can happen next depends only on which events have happened, so each such set is
// tried once.
class ScheduleSearch {
 public:
  ScheduleSearch(const TransactionHistory& history, const HistoryObservations& observations,
                 const DependencyGraph& graph, const IsolationLevel& level,
                 const WitnessFormatter& formatter)
      : history_(history),
        commit_phase_(level.strength == IsolationStrength::snapshot ? 1 : 0),
        events_(graph.get_node_count() * 2),
        keys_(observations.keys.size()),
        readers_(history.steps.size()) {
    for (std::uint32_t key = 0; key < keys_.size(); ++key) {
      add_key(key, observations.keys[key], formatter);
    }
    add_graph(graph, level.timing);
    for (std::uint32_t event = 0; event < events_.size(); ++event) {
      const std::uint32_t node = event / 2;
      if ((event & 1) > commit_phase_ ||
          (!graph.is_auxiliary(node) && !observations.committed[node]))
        continue;
      ++remaining_count_;
      if (events_[event].pending_count == 0) ready_.insert(get_priority(event));
    }
  }

  ScheduleResult run_search(const Budget& budget) {
    BudgetTracker budget_tracker(budget);
    ScheduleResult schedule{.verdict = Verdict::invalid};
    std::size_t min_remaining_count = remaining_count_ + 1;
    EventPriority tried = min_priority;
    while (remaining_count_ > 0) {
      if (budget_tracker.is_exhausted() || failed_states_.size() * 32 > budget.max_bytes)
        return {Verdict::unknown};
      if (advance_schedule(tried, budget_tracker)) {
        tried = min_priority;
        continue;
      }
      if (remaining_count_ < min_remaining_count) schedule.blocked = list_blocked_transactions();
      min_remaining_count = std::min(min_remaining_count, remaining_count_);
      for (bool is_forced = true; is_forced; trail_.pop_back()) {
        if (trail_.empty()) return schedule;
        failed_states_.insert(signature_);
        is_forced = trail_.back().is_forced;
        tried = get_priority(trail_.back().event);
        undo_event(trail_.back().event);
      }
    }
    return {};
  }

 private:
  using EventPriority =
      std::pair<std::int64_t, std::uint32_t>;  // when to try an event, and the event
  static constexpr EventPriority min_priority{std::numeric_limits<std::int64_t>::min(), 0};
  struct KeyWrite {
    std::uint32_t key;
    std::uint32_t step;
    bool reads_first;  // its transaction also reads the version that it replaces
  };
  struct ScheduleEvent {
    std::uint32_t pending_count = 0;
    bool is_safe = true;  // executing it as early as possible excludes no schedule
    std::vector<std::uint32_t> next;
    std::vector<std::uint32_t> reads;  // keys
    std::vector<KeyWrite> writes;      // of its transaction, on both of its events
  };
  struct KeyAccessState {
    std::uint32_t readers = 0;  // of its current version, still to come
    bool locked = false;        // by a writer between its snapshot and its commit
  };
  struct SchedulingDecision {
    std::uint32_t event;
    bool is_forced;
  };

  void add_key(std::uint32_t number, const KeyObservations& key,
               const WitnessFormatter& formatter) {
    absl::flat_hash_set<std::uint32_t> readers;
    for (const ExternalRead& external_read : key.external_reads) {
      // In a list, the graph already puts each read before the next append.
      const std::uint32_t reader = formatter.get_transaction_index(external_read.read);
      if (history_.is_list_append || !readers.insert(reader).second) continue;
      events_[reader * 2].reads.push_back(number);
      if (external_read.write == none) {
        ++keys_[number].readers;
      } else {
        ++readers_[external_read.write];
      }
    }
    for (const std::uint32_t step : key.writes) {
      const std::uint32_t writer = formatter.get_transaction_index(step);
      const bool reads_first = readers.contains(writer);
      for (std::uint32_t phase = 0; phase <= commit_phase_; ++phase) {
        events_[writer * 2 + phase].writes.push_back({number, step, reads_first});
      }
      // Nobody else can write between a read and the write that builds on it, so that is no choice.
      // A snapshot always is one, since it keeps other writers out until its commit.
      if (commit_phase_ == 1 || (readers_[step] > 0 && !reads_first))
        events_[writer * 2].is_safe = false;
    }
  }

  void add_graph(const DependencyGraph& graph, OrderingConstraint timing) {
    const auto add_ordering = [&](std::uint32_t first, std::uint32_t second) {
      events_[first].next.push_back(second);
      ++events_[second].pending_count;
    };
    for (std::uint32_t node = 0; commit_phase_ == 1 && !graph.is_auxiliary(node); ++node)
      add_ordering(node * 2, node * 2 + 1);
    // A read-write edge runs from a snapshot to a commit, and any other from a commit to a
    // snapshot. A hub passes each on at the event where it arrived.
    for (const DependencyEdge& edge : graph.get_edges()) {
      if (edge.timing > timing) continue;
      if (edge.kind == EdgeKind::link) {
        const std::uint32_t phase = edge.timing == OrderingConstraint::realtime ? 0 : commit_phase_;
        add_ordering(edge.from * 2 + phase, edge.to * 2 + phase);
      } else if (edge.kind == EdgeKind::rw) {
        add_ordering(edge.from * 2, edge.to * 2 + commit_phase_);
      } else {
        add_ordering(edge.from * 2 + commit_phase_, edge.to * 2);
      }
    }
  }

  EventPriority get_priority(std::uint32_t event) const {
    if (events_[event].is_safe) return {min_priority.first + 1, event};
    const Transaction& transaction = history_.transactions[event / 2];
    return {transaction.end == unbounded ? transaction.begin : transaction.end, event};
  }

  bool is_possible(std::uint32_t event) const {
    return std::ranges::all_of(events_[event].writes, [&](const KeyWrite& write) {
      const KeyAccessState& key = keys_[write.key];
      if ((event & 1) != commit_phase_) return !key.locked;
      return key.readers == (commit_phase_ == 0 && write.reads_first ? 1 : 0);
    });
  }

  // Executes the first enabled event whose priority follows `tried`. Returns false if there is
  // none.
  bool advance_schedule(const EventPriority& tried, BudgetTracker& budget_tracker) {
    for (auto next = ready_.upper_bound(tried); next != ready_.end(); ++next) {
      const std::uint32_t event = next->second;
      budget_tracker.add_steps(2);
      if (!is_possible(event)) continue;
      const bool is_forced = events_[event].is_safe;
      if (failed_states_.contains(signature_ ^ Random(event).next_uint64())) {
        if (is_forced) return false;
        continue;
      }
      budget_tracker.add_steps(20);
      apply_event(event);
      trail_.push_back({event, is_forced});
      return true;
    }
    return false;
  }

  void apply_event(std::uint32_t event) {
    ready_.erase(get_priority(event));
    for (const std::uint32_t next : events_[event].next) {
      --events_[next].pending_count;
      if (events_[next].pending_count == 0) ready_.insert(get_priority(next));
    }
    update_key_states(event, 1);
    --remaining_count_;
  }
  void undo_event(std::uint32_t event) {
    for (const std::uint32_t next : events_[event].next) {
      if (events_[next].pending_count == 0) ready_.erase(get_priority(next));
      ++events_[next].pending_count;
    }
    ready_.insert(get_priority(event));
    update_key_states(event, -1);
    ++remaining_count_;
  }
  void update_key_states(std::uint32_t event, int direction) {
    signature_ ^= Random(event).next_uint64();
    for (const std::uint32_t key : events_[event].reads) keys_[key].readers -= direction;
    for (const KeyWrite& write : events_[event].writes) {
      KeyAccessState& key = keys_[write.key];
      key.locked = !key.locked;
      if ((event & 1) == commit_phase_) key.readers += direction * readers_[write.step];
    }
  }

  std::vector<std::uint32_t> list_blocked_transactions() const {
    constexpr std::size_t max_shown_count = 8;
    std::vector<std::uint32_t> transactions;
    for (auto next = ready_.begin(); next != ready_.end() && transactions.size() < max_shown_count;
         ++next) {
      if (next->second / 2 < history_.transactions.size()) transactions.push_back(next->second / 2);
    }
    return transactions;
  }

  const TransactionHistory& history_;
  std::uint32_t commit_phase_;  // which of a transaction's events commits it
  std::vector<ScheduleEvent> events_;
  std::vector<KeyAccessState> keys_;
  std::vector<std::uint32_t> readers_;  // of each write, by step
  std::set<EventPriority> ready_;
  std::size_t remaining_count_ = 0;
  std::vector<SchedulingDecision> trail_;
  std::uint64_t signature_ = 0;  // of the events that have happened
  absl::flat_hash_set<std::uint64_t> failed_states_;
};

}  // namespace

ScheduleResult find_schedule(const TransactionHistory& history,
                             const HistoryObservations& observations, const DependencyGraph& graph,
                             const IsolationLevel& level, const WitnessFormatter& formatter,
                             const Budget& budget) {
  return ScheduleSearch(history, observations, graph, level, formatter).run_search(budget);
}

}  // namespace faultline::txn
