#include "checker/txn/minimize.h"

#include <algorithm>
#include <bit>

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

namespace faultline::txn {
namespace {

// Restricts a history to some of its transactions. That never makes a valid history invalid.
class HistoryProjector {
 public:
  explicit HistoryProjector(const TransactionHistory& history) : history_(history) {
    for (std::uint32_t index = 0; index < history.transactions.size(); ++index) {
      if (history.transactions[index].outcome == Outcome::fail) continue;
      for (const MicroOperation& step : history.get_steps(history.transactions[index])) {
        if (step.is_write &&
            !writers_.try_emplace({step.key, history.values[step.first]}, index).second)
          untraceable_keys_.insert(step.key);
      }
    }
  }

  // `indexes` are sorted.
  TransactionHistory project_history(const std::vector<std::uint32_t>& indexes) const {
    TransactionHistory projection{.is_list_append = history_.is_list_append};
    for (const std::uint32_t index : indexes) {
      const Transaction& transaction = history_.transactions[index];
      projection.add_transaction(transaction.process, transaction.begin, transaction.end,
                                 transaction.outcome);
      for (const MicroOperation& step : history_.get_steps(transaction)) {
        if (untraceable_keys_.contains(step.key)) continue;
        if (step.is_write) {
          projection.add_write(step.key, history_.values[step.first]);
        } else {
          add_read(step, indexes, projection);
        }
      }
    }
    return projection;
  }

 private:
  void add_read(const MicroOperation& read, const std::vector<std::uint32_t>& indexes,
                TransactionHistory& projection) const {
    std::vector<std::int64_t> values;
    for (const std::int64_t value : history_.get_values(read)) {
      const auto writer = writers_.find({read.key, value});
      if (writer != writers_.end() && std::ranges::binary_search(indexes, writer->second))
        values.push_back(value);
    }
    if (history_.is_list_append || values.size() == read.count)
      projection.add_read(read.key, values);
  }

  const TransactionHistory& history_;
  absl::flat_hash_map<std::pair<std::int64_t, std::int64_t>, std::uint32_t> writers_;
  absl::flat_hash_set<std::int64_t> untraceable_keys_;  // to which some value is written twice
};

}  // namespace

std::vector<std::uint32_t> minimize_violation(
    const TransactionHistory& history,
    const std::function<bool(const TransactionHistory&, const Budget&)>& is_invalid,
    Budget::Clock::time_point deadline) {
  const HistoryProjector projector(history);
  std::vector<std::uint32_t> indexes;
  for (std::uint32_t index = 0; index < history.transactions.size(); ++index) {
    if (history.transactions[index].outcome != Outcome::fail) indexes.push_back(index);
  }
  BudgetTracker budget_tracker(
      {.max_steps = 200'000'000 + 4'000 * history.steps.size(), .deadline = deadline});
  for (std::size_t chunk = std::bit_ceil(indexes.size()) / 2; chunk > 0; chunk /= 2) {
    for (std::size_t start = 0; start < indexes.size() && !budget_tracker.is_exhausted();) {
      std::vector<std::uint32_t> subset = indexes;
      subset.erase(subset.begin() + start, subset.begin() + std::min(start + chunk, subset.size()));
      const TransactionHistory projection = projector.project_history(subset);
      const Budget trial{.max_steps = 200'000 + 200 * projection.steps.size(),
                         .deadline = deadline};
      budget_tracker.add_steps(trial.max_steps);
      if (!subset.empty() && is_invalid(projection, trial)) {
        indexes = std::move(subset);
      } else {
        start += chunk;
      }
    }
  }
  return indexes;
}

}  // namespace faultline::txn
