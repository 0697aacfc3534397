#include "checker/budget.h"

#include <algorithm>

#include "base/interrupt.h"

namespace faultline {

bool BudgetTracker::poll_limits() {
  constexpr std::uint64_t poll_interval_steps = 100'000;
  throw_if_interrupted();
  if (step_count_ >= budget_.max_steps || Budget::Clock::now() >= budget_.deadline) return true;
  next_poll_step_ = std::min(step_count_ + poll_interval_steps, budget_.max_steps);
  return false;
}

}  // namespace faultline
