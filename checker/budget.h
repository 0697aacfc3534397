#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>

namespace faultline {

// The `end` of an `info` operation that may take effect at any later time.
inline constexpr std::int64_t unbounded = std::numeric_limits<std::int64_t>::max();

// The resource limits of a search. A search that exceeds one returns `Verdict::unknown`.
struct Budget {
  using Clock = std::chrono::steady_clock;

  // A step takes some nanoseconds. Unlike a deadline, this limit gives the same verdict each time.
  std::uint64_t max_steps = std::numeric_limits<std::uint64_t>::max();
  Clock::time_point deadline = Clock::time_point::max();
  std::size_t max_bytes = std::size_t{1} << 30;
};

// Counts a search's steps against its budget.
class BudgetTracker {
 public:
  explicit BudgetTracker(const Budget& budget) : budget_(budget) {}

  void add_steps(std::uint64_t steps) { step_count_ += steps; }
  // Cheap enough for an inner loop. Throws `Interrupted` after a termination signal.
  bool is_exhausted() { return step_count_ >= next_poll_step_ && poll_limits(); }
  std::uint64_t get_step_count() const { return step_count_; }
  const Budget& get_budget() const { return budget_; }

 private:
  bool poll_limits();

  Budget budget_;
  std::uint64_t step_count_ = 0;
  std::uint64_t next_poll_step_ = 0;
};

}  // namespace faultline
