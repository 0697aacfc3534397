#include "checker/linear/linearizability.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>

#include "base/contains.h"
#include "checker/linear/search.h"
#include "checker/linear/zones.h"

namespace faultline::linear {
namespace {

// Calls `run_item` for each index in [0, count), on `thread_count` threads.
void run_in_parallel(std::size_t count, std::size_t thread_count,
                     const std::function<void(std::size_t)>& run_item) {
  std::atomic<std::size_t> next = 0;
  const auto run_worker = [&] {
    for (std::size_t item = next++; item < count; item = next++) run_item(item);
  };
  std::vector<std::future<void>> workers;
  while (workers.size() + 1 < thread_count)
    workers.push_back(std::async(std::launch::async, run_worker));
  run_worker();
  for (auto& worker : workers) worker.get();
}

}  // namespace

LinearizabilityResult check_linearizability(const RegisterHistory& history, const Budget& budget) {
  const NormalizedHistory normalized(history);
  return normalized.has_unique_writes ? check_unique_writes(history, normalized)
                                      : search_linearization(history, normalized, budget);
}

std::vector<LinearizabilityResult> check_all_keys(std::span<const RegisterHistory> keys,
                                                  const Budget& budget) {
  std::vector<LinearizabilityResult> results(keys.size());
  std::vector<std::size_t> undecided_keys(keys.size());
  for (std::size_t key = 0; key < keys.size(); ++key) undecided_keys[key] = key;
  // Iterative deepening: each round gives the undecided keys eight times as many steps.
  for (std::uint64_t steps_per_op = 10'000; !undecided_keys.empty(); steps_per_op *= 8) {
    const std::size_t thread_count = std::clamp<std::size_t>(
        undecided_keys.size(), 1,
        undecided_keys.size() > 1 ? std::max(1U, std::thread::hardware_concurrency()) : 1);
    const auto get_step_limit = [&](std::size_t key) {
      if (keys.size() == 1) return budget.max_steps;
      return std::min(budget.max_steps, steps_per_op * (keys[key].ops.size() + 100));
    };
    run_in_parallel(undecided_keys.size(), thread_count, [&](std::size_t item) {
      const std::size_t key = undecided_keys[item];
      results[key] = check_linearizability(
          keys[key], {get_step_limit(key), budget.deadline, budget.max_bytes / thread_count});
    });
    if (Budget::Clock::now() >= budget.deadline) break;
    std::erase_if(undecided_keys, [&](std::size_t key) {
      return results[key].reason != Reason::time_limit || get_step_limit(key) == budget.max_steps;
    });
    if (contains(results, Verdict::invalid, &LinearizabilityResult::verdict)) {
      for (const std::size_t key : undecided_keys) results[key].reason = Reason::not_needed;
      break;
    }
  }
  return results;
}

}  // namespace faultline::linear
