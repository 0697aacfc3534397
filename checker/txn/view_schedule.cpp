#include "checker/txn/view_schedule.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace faultline::txn {
namespace {

// The ancestor bitsets of this many transactions take 32 MiB.
constexpr std::size_t max_view_transactions = 16'384;

// A depth-first search over commit orders.
class ViewScheduleSearch {
 public:
  ViewScheduleSearch(const TransactionHistory& history, const HistoryObservations& observations,
                     const DependencyGraph& graph, const WitnessFormatter& formatter)
      : history_(history),
        nodes_(history.transactions.size()),
        committed_writers_(observations.keys.size()) {
    for (std::uint32_t key = 0; key < observations.keys.size(); ++key) {
      for (const std::uint32_t write : observations.keys[key].writes)
        nodes_[formatter.get_transaction_index(write)].written_keys.push_back(key);
      for (const ExternalRead& external_read : observations.keys[key].external_reads) {
        const std::uint32_t writer = external_read.write == none
                                         ? none
                                         : formatter.get_transaction_index(external_read.write);
        nodes_[formatter.get_transaction_index(external_read.read)].reads.push_back({key, writer});
      }
    }
    for (const DependencyEdge& edge : graph.get_edges()) {
      if (edge.kind != EdgeKind::ww && edge.kind != EdgeKind::wr) continue;
      nodes_[edge.from].successors.push_back(edge.to);
      nodes_[edge.to].predecessors.push_back(edge.from);
      ++nodes_[edge.to].pending_count;
    }
    for (std::uint32_t index = 0; index < nodes_.size(); ++index) {
      if (observations.committed[index] && nodes_[index].pending_count == 0)
        ready_.insert(get_priority(index));
    }
  }

  ScheduleResult find_commit_order(const Budget& budget) {
    BudgetTracker budget_tracker(budget);
    ScheduleResult failure{.verdict = Verdict::invalid};
    std::vector<std::uint32_t> commit_order;
    auto candidate = ready_.begin();
    while (!ready_.empty()) {
      if (budget_tracker.is_exhausted()) return {Verdict::unknown};
      if (candidate != ready_.end() && has_consistent_view(candidate->second, budget_tracker)) {
        commit_order.push_back(candidate->second);
        commit_transaction(commit_order.back());
        candidate = ready_.begin();
        continue;
      }
      // Committing others first only adds ancestors, so an inconsistent view needs backtracking.
      if (failure.blocked.empty()) failure.blocked = {candidate->second};
      if (commit_order.empty()) return failure;
      roll_back(commit_order.back());
      candidate = ready_.upper_bound(get_priority(commit_order.back()));
      commit_order.pop_back();
    }
    return {};
  }

 private:
  using CommitPriority = std::pair<std::int64_t, std::uint32_t>;  // a time, and the transaction
  struct KeyRead {
    std::uint32_t key;
    std::uint32_t writer;  // `none` for the initial state
  };
  struct TransactionNode {
    std::vector<KeyRead> reads;
    std::vector<std::uint32_t> written_keys;
    std::vector<std::uint32_t> predecessors;
    std::vector<std::uint32_t> successors;
    std::uint32_t pending_count = 0;       // of predecessors that have not committed
    std::vector<std::uint64_t> ancestors;  // a bitset of transactions, itself included
  };

  CommitPriority get_priority(std::uint32_t index) const {
    const Transaction& transaction = history_.transactions[index];
    return {transaction.end == unbounded ? transaction.begin : transaction.end, index};
  }

  // Computes the ancestors that the transaction has if it commits next, and checks its reads.
  bool has_consistent_view(std::uint32_t index, BudgetTracker& budget_tracker) {
    TransactionNode& node = nodes_[index];
    node.ancestors.assign(nodes_.size() / 64 + 1, 0);
    node.ancestors[index / 64] = std::uint64_t{1} << index % 64;
    budget_tracker.add_steps(20 + node.ancestors.size() / 8);
    const auto inherit_ancestors = [&](std::uint32_t parent) {
      for (std::size_t word = 0; word < node.ancestors.size(); ++word)
        node.ancestors[word] |= nodes_[parent].ancestors[word];
      budget_tracker.add_steps(1 + node.ancestors.size() / 8);
    };
    for (const std::uint32_t predecessor : node.predecessors) inherit_ancestors(predecessor);
    for (const std::uint32_t key : node.written_keys) {
      if (!committed_writers_[key].empty()) inherit_ancestors(committed_writers_[key].back());
    }
    for (const KeyRead& read : node.reads) {
      for (const std::uint32_t writer : std::views::reverse(committed_writers_[read.key])) {
        if (writer == read.writer) break;
        budget_tracker.add_steps(1);
        if ((node.ancestors[writer / 64] >> writer % 64 & 1) != 0) return false;
      }
    }
    return true;
  }

  void commit_transaction(std::uint32_t index) {
    ready_.erase(get_priority(index));
    for (const std::uint32_t key : nodes_[index].written_keys)
      committed_writers_[key].push_back(index);
    for (const std::uint32_t successor : nodes_[index].successors) {
      --nodes_[successor].pending_count;
      if (nodes_[successor].pending_count == 0) ready_.insert(get_priority(successor));
    }
  }

  void roll_back(std::uint32_t index) {
    for (const std::uint32_t successor : nodes_[index].successors) {
      if (nodes_[successor].pending_count == 0) ready_.erase(get_priority(successor));
      ++nodes_[successor].pending_count;
    }
    for (const std::uint32_t key : nodes_[index].written_keys) committed_writers_[key].pop_back();
    ready_.insert(get_priority(index));
  }

  const TransactionHistory& history_;
  std::vector<TransactionNode> nodes_;                         // by transaction
  std::vector<std::vector<std::uint32_t>> committed_writers_;  // by key, in commit order
  std::set<CommitPriority> ready_;
};

}  // namespace

ScheduleResult find_view_schedule(const TransactionHistory& history,
                                  const HistoryObservations& observations,
                                  const DependencyGraph& graph, const WitnessFormatter& formatter,
                                  const Budget& budget) {
  if (history.transactions.size() > max_view_transactions) return {Verdict::unknown};
  return ViewScheduleSearch(history, observations, graph, formatter).find_commit_order(budget);
}

}  // namespace faultline::txn
