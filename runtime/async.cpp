#include "runtime/async.h"

#include <algorithm>
#include <memory>
#include <utility>

#include <fmt/core.h>

namespace faultline {
namespace {

void run_remaining_jobs(Host& host, const std::shared_ptr<Jobs>& jobs, std::size_t next_index,
                        const StatusCallback& done) {
  if (next_index == jobs->size()) {
    post_completion(host, done);
    return;
  }
  (*jobs)[next_index]([&host, jobs, next_index, done](const Status& status) {
    if (status.is_ok()) {
      run_remaining_jobs(host, jobs, next_index + 1, done);
    } else {
      post_completion(host, done, status);
    }
  });
}

struct PollState {
  Host& host;
  Duration timeout;
  std::function<Duration(Duration elapsed)> get_next_interval;
  PollAttempt attempt;
  StatusCallback done;
  Time start_time = host.get_time();
};

void run_attempt(const std::shared_ptr<PollState>& state) {
  state->attempt(state->done, [state](const std::string& last_error) {
    const Duration elapsed = state->host.get_time() - state->start_time;
    if (elapsed < state->timeout) {
      state->host.schedule_task(state->get_next_interval(elapsed), [state] { run_attempt(state); });
    } else {
      state->done(Status::make_failure(
          fmt::format("timed out after {}: {}", format_duration(state->timeout), last_error)));
    }
  });
}

}  // namespace

void run_sequentially(Host& host, Jobs jobs, StatusCallback done) {
  run_remaining_jobs(host, std::make_shared<Jobs>(std::move(jobs)), 0, done);
}

void run_concurrently(Host& host, const Jobs& jobs, StatusCallback done) {
  const auto start_job = [](const Job& job, const StatusCallback& on_done) { job(on_done); };
  for_each_concurrently(host, jobs, start_job, std::move(done));
}

Job make_delay_job(Host& host, Duration duration) {
  return [&host, duration](const StatusCallback& done) {
    host.schedule_task(duration, [done] { done({}); });
  };
}

Job make_wait_job(Host& host, std::function<bool()> condition, Duration timeout) {
  // The interval starts short, because most waits end within one round trip.
  const auto get_next_interval = [](Duration elapsed) {
    return std::clamp<Duration>(elapsed / 4, 1ms, 100ms);
  };
  const PollAttempt attempt = [condition = std::move(condition)](const StatusCallback& done,
                                                                 const RetryCallback& retry) {
    if (condition()) {
      done({});
    } else {
      retry("");
    }
  };
  return [=, &host](const StatusCallback& done) {
    const auto ignore_timeout = [done](const Status&) { done({}); };
    run_attempt(std::make_shared<PollState>(
        PollState{host, timeout, get_next_interval, attempt, ignore_timeout}));
  };
}

PollAttempt make_retrying_attempt(Job job) {
  return [job = std::move(job)](const StatusCallback& done, const RetryCallback& retry) {
    job([=](const Status& status) {
      if (status.is_ok()) {
        done({});
      } else {
        retry(status.get_message());
      }
    });
  };
}

void poll_until(Host& host, Duration interval, Duration timeout, PollAttempt attempt,
                StatusCallback done, Duration max_interval) {
  max_interval = std::max(interval, max_interval);
  const auto get_next_interval = [interval, max_interval](Duration) mutable {
    return std::exchange(interval, std::min(2 * interval, max_interval));
  };
  const auto state = std::make_shared<PollState>(
      PollState{host, timeout, get_next_interval, std::move(attempt), std::move(done)});
  host.schedule_task(0s, [state] { run_attempt(state); });
}

}  // namespace faultline
