#include "checker/txn/dependencies.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

namespace faultline::txn {
namespace {

class DependencyGraphBuilder {
 public:
  DependencyGraphBuilder(const TransactionHistory& history, const WitnessFormatter& formatter)
      : graph(history.transactions.size()), history_(history), formatter_(formatter) {}

  void add_list(const KeyObservations& key) {
    std::uint32_t last = none;
    for (const std::uint32_t append : key.order) {
      if (append == none) continue;
      if (last != none) add_dependency(EdgeKind::ww, last, append);
      last = append;
    }
    // A list only grows, so an append that the longest read lacks came after all of it.
    for (const std::uint32_t append : key.unobserved_appends) {
      if (last != none) add_dependency(EdgeKind::ww, last, append);
    }
    std::vector<std::uint32_t> complete_reads;
    for (const ExternalRead& external_read : key.external_reads) {
      if (external_read.write != none)
        add_dependency(EdgeKind::wr, external_read.write, external_read.read);
      if (external_read.next != none)
        add_dependency(EdgeKind::rw, external_read.read, external_read.next);
      if (external_read.next == none) complete_reads.push_back(external_read.read);
    }
    add_all_before(complete_reads, key.unobserved_appends);
  }

  void add_register(const KeyObservations& key, const IsolationLevel& level) {
    std::vector<std::uint32_t> initial_reads;
    // A transaction that read a version and then wrote the key made the next version.
    absl::flat_hash_map<std::uint32_t, std::uint32_t> next;
    for (const ExternalRead& external_read : key.external_reads) {
      if (external_read.write == none) initial_reads.push_back(external_read.read);
      if (external_read.write != none)
        add_dependency(EdgeKind::wr, external_read.write, external_read.read);
      if (external_read.own_write != none)
        next.try_emplace(external_read.write, external_read.own_write);
    }
    // Without snapshots, other writes may come between a read and the write that builds on it.
    if (level.strength <= IsolationStrength::committed) return;
    add_all_before(initial_reads, key.writes);
    for (const ExternalRead& external_read : key.external_reads) {
      const auto successor = next.find(external_read.write);
      if (external_read.write == none || successor == next.end()) continue;
      add_dependency(EdgeKind::ww, external_read.write, successor->second);
      add_dependency(EdgeKind::rw, external_read.read, successor->second);
    }
    if (const auto first = next.find(none); first != next.end()) {
      for (const std::uint32_t write : key.writes)
        add_dependency(EdgeKind::ww, first->second, write);
    }
    if (level.timing == OrderingConstraint::realtime) add_versions_in_time(key);
  }

  void add_reads_after_own_write(const KeyObservations& key) {
    for (const ExternalRead& external_read : key.reads_after_own_write)
      add_dependency(EdgeKind::wr, external_read.write, external_read.read);
  }

  // `by_begin` are the committed transactions.
  void add_process_order(const std::vector<std::uint32_t>& by_begin) {
    absl::flat_hash_map<std::int64_t, std::uint32_t> latest;
    for (const std::uint32_t to : by_begin) {
      const Transaction& transaction = history_.transactions[to];
      std::uint32_t& from = latest.try_emplace(transaction.process, none).first->second;
      if (from != none)
        graph.add_edge({from, to, none, none, EdgeKind::process, OrderingConstraint::process});
      if (transaction.outcome == Outcome::ok) from = to;
    }
  }

  // Each auxiliary node represents a point in time, and reaches every transaction invoked later.
  void add_real_time(const std::vector<std::uint32_t>& by_begin) {
    const auto get_end = [&](std::uint32_t index) { return history_.transactions[index].end; };
    std::vector<std::uint32_t> by_end = by_begin;
    std::ranges::stable_sort(by_end, {}, get_end);
    auto ended = by_end.begin();
    std::uint32_t auxiliary = none;
    for (const std::uint32_t to : by_begin) {
      const auto has_ended = [&] {
        return ended != by_end.end() && get_end(*ended) < history_.transactions[to].begin;
      };
      if (has_ended()) {
        const std::uint32_t previous = std::exchange(auxiliary, graph.add_auxiliary_nodes(1));
        if (previous != none) add_link(previous, auxiliary, none, OrderingConstraint::realtime);
      }
      for (; has_ended(); ++ended)
        graph.add_edge(
            {*ended, auxiliary, none, none, EdgeKind::realtime, OrderingConstraint::realtime});
      if (auxiliary != none) add_link(auxiliary, to, none, OrderingConstraint::realtime);
    }
  }

  DependencyGraph graph;

 private:
  std::uint32_t get_transaction_index(std::uint32_t step) const {
    return formatter_.get_transaction_index(step);
  }
  void add_dependency(EdgeKind kind, std::uint32_t from, std::uint32_t to,
                      OrderingConstraint timing = OrderingConstraint::none) {
    graph.add_edge(
        {get_transaction_index(from), get_transaction_index(to), from, to, kind, timing});
  }
  void add_link(std::uint32_t auxiliary, std::uint32_t to, std::uint32_t step,
                OrderingConstraint timing = OrderingConstraint::none) {
    graph.add_edge({auxiliary, to, none, step, EdgeKind::link, timing});
  }

  // Puts each read before every write but its own transaction's. `writes` are sorted.
  void add_all_before(const std::vector<std::uint32_t>& reads,
                      const std::vector<std::uint32_t>& writes) {
    const std::uint32_t count = writes.size();
    if (reads.size() * count <= 2 * reads.size() + 4 * count) {
      for (const std::uint32_t read : reads) {
        for (const std::uint32_t write : writes) add_dependency(EdgeKind::rw, read, write);
      }
      return;
    }
    const std::uint32_t prefix_nodes =
        graph.add_auxiliary_nodes(count);  // node i reaches writes 0 to i
    // Node i reaches writes i and later.
    const std::uint32_t suffix_nodes = graph.add_auxiliary_nodes(count);
    for (std::uint32_t index = 0; index < count; ++index) {
      add_link(prefix_nodes + index, get_transaction_index(writes[index]), writes[index]);
      add_link(suffix_nodes + index, get_transaction_index(writes[index]), writes[index]);
      if (index > 0) add_link(prefix_nodes + index, prefix_nodes + index - 1, none);
      if (index + 1 < count) add_link(suffix_nodes + index, suffix_nodes + index + 1, none);
    }
    for (const std::uint32_t read : reads) {
      const auto own_writes = std::ranges::equal_range(
          writes, get_transaction_index(read), {},
          [&](std::uint32_t write) { return get_transaction_index(write); });
      const std::uint32_t before = own_writes.begin() - writes.begin();
      const std::uint32_t after = own_writes.end() - writes.begin();
      if (before > 0)
        graph.add_edge(
            {get_transaction_index(read), prefix_nodes + before - 1, read, none, EdgeKind::rw});
      if (after < count)
        graph.add_edge(
            {get_transaction_index(read), suffix_nodes + after, read, none, EdgeKind::rw});
    }
  }

  // If one version was written or read before anything began to write or read another, it is older.
  void add_versions_in_time(const KeyObservations& key) {
    struct VersionInterval {
      std::uint32_t write;
      std::int64_t first_end;
      std::int64_t last_begin;
      std::vector<std::uint32_t> reads;
    };
    const auto get_transaction = [&](std::uint32_t step) {
      return history_.transactions[get_transaction_index(step)];
    };
    std::vector<VersionInterval> versions;
    for (const std::uint32_t write : key.writes) {
      versions.push_back({write, get_transaction(write).end, get_transaction(write).begin});
    }
    for (const ExternalRead& external_read : key.external_reads) {
      if (external_read.write == none) continue;
      VersionInterval& version =
          *std::ranges::lower_bound(versions, external_read.write, {}, &VersionInterval::write);
      version.first_end = std::min(version.first_end, get_transaction(external_read.read).end);
      version.last_begin = std::max(version.last_begin, get_transaction(external_read.read).begin);
      version.reads.push_back(external_read.read);
    }
    std::ranges::stable_sort(versions, {}, &VersionInterval::last_begin);
    // Of the versions from each position on, the two that were there first.
    std::vector<std::array<const VersionInterval*, 2>> earliest(versions.size() + 1);
    for (std::size_t index = versions.size(); index-- > 0;) {
      const VersionInterval* candidate = &versions[index];
      earliest[index] = earliest[index + 1];
      for (const VersionInterval*& entry : earliest[index]) {
        if (candidate != nullptr && (entry == nullptr || candidate->first_end < entry->first_end))
          std::swap(entry, candidate);
      }
    }
    for (const VersionInterval& older : versions) {
      const auto later =
          std::ranges::upper_bound(versions, older.first_end, {}, &VersionInterval::last_begin);
      for (const VersionInterval* newer : earliest[later - versions.begin()]) {
        if (newer == nullptr || newer == &older) continue;
        // Where only a read shows the order, a read-write edge tells it better.
        if (get_transaction(older.write).end >= get_transaction(newer->write).begin &&
            newer->first_end >= older.last_begin) {
          add_dependency(EdgeKind::ww, older.write, newer->write, OrderingConstraint::realtime);
        }
        for (const std::uint32_t read : older.reads)
          add_dependency(EdgeKind::rw, read, newer->write, OrderingConstraint::realtime);
      }
    }
  }

  const TransactionHistory& history_;
  const WitnessFormatter& formatter_;
};

}  // namespace

DependencyGraph infer_dependencies(const TransactionHistory& history,
                                   const HistoryObservations& observations,
                                   const IsolationLevel& level, const WitnessFormatter& formatter) {
  DependencyGraphBuilder builder(history, formatter);
  for (const KeyObservations& key : observations.keys) {
    if (history.is_list_append) {
      builder.add_list(key);
    } else {
      builder.add_register(key, level);
    }
    builder.add_reads_after_own_write(key);
  }
  if (level.timing != OrderingConstraint::none) {
    std::vector<std::uint32_t> by_begin;
    for (std::uint32_t index = 0; index < history.transactions.size(); ++index) {
      if (observations.committed[index]) by_begin.push_back(index);
    }
    const auto get_begin = [&](std::uint32_t index) { return history.transactions[index].begin; };
    if (!std::ranges::is_sorted(by_begin, {}, get_begin))
      std::ranges::stable_sort(by_begin, {}, get_begin);
    builder.add_process_order(by_begin);
    if (level.timing == OrderingConstraint::realtime) builder.add_real_time(by_begin);
  }
  builder.graph.build_index();
  return std::move(builder.graph);
}

}  // namespace faultline::txn
