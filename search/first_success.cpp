#include "search/first_success.h"

#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

namespace faultline {

std::optional<std::uint64_t> find_first_success(std::uint64_t count, unsigned thread_count,
                                                const std::function<bool(std::uint64_t)>& attempt,
                                                const std::function<bool()>& should_continue) {
  std::atomic<std::uint64_t> next = 0;
  std::atomic<std::uint64_t> lowest = count;
  std::exception_ptr failure;
  std::mutex mutex;
  const auto record_success = [&](std::uint64_t index, const std::exception_ptr& error) {
    const std::scoped_lock lock(mutex);
    if (index >= lowest) return;
    lowest = index;
    failure = error;
  };
  const auto run_worker = [&] {
    while (!should_continue || should_continue()) {
      const std::uint64_t index = next++;
      if (index >= lowest) return;
      try {
        if (attempt(index)) record_success(index, nullptr);
      } catch (...) {
        record_success(index, std::current_exception());
      }
    }
  };
  {
    std::vector<std::jthread> workers;
    for (unsigned i = 1; i < thread_count; ++i) workers.emplace_back(run_worker);
    run_worker();
  }
  if (failure) std::rethrow_exception(failure);
  return lowest < count ? std::optional(lowest.load()) : std::nullopt;
}

}  // namespace faultline
