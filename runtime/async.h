#pragma once

#include <functional>
#include <string>
#include <vector>

#include "runtime/host.h"
#include "runtime/wait.h"

// Sequencing, fan-out and polling of asynchronous operations on one event loop.
namespace faultline {

// Unlike other asynchronous functions, a job may call its callback synchronously.
using Job = std::function<void(const StatusCallback&)>;
using Jobs = std::vector<Job>;

// Runs `jobs` in order, and stops at the first failure.
void run_sequentially(Host& host, Jobs jobs, StatusCallback done);

// Calls `start(item, on_item_done)` for each of `items`, which may be empty. Waits for all of them,
// and reports the first failure. `start` is not stored, and may call its callback synchronously.
template <class Items, class StartFunction>
void for_each_concurrently(Host& host, const Items& items, const StartFunction& start,
                           StatusCallback done) {
  const StatusCallback on_item_done = make_countdown_callback(items.size() + 1, std::move(done));
  for (const auto& item : items) start(item, on_item_done);
  post_completion(host, on_item_done);
}

// Starts all `jobs`, waits for all of them, and reports the first failure.
void run_concurrently(Host& host, const Jobs& jobs, StatusCallback done);

Job make_delay_job(Host& host, Duration duration);

// Returns a job that waits until `condition` is true or `timeout` elapses. It succeeds in both
// cases. The poll interval grows from 1 ms to 100 ms.
Job make_wait_job(Host& host, std::function<bool()> condition, Duration timeout);

// One attempt of a poll. It calls either `done` to end the poll, or `retry` with a description of
// the condition that is not met yet.
using RetryCallback = std::function<void(const std::string& last_error)>;
using PollAttempt = std::function<void(const StatusCallback& done, const RetryCallback& retry)>;

// Returns an attempt that runs `job`, and retries if that fails.
PollAttempt make_retrying_attempt(Job job);

// Calls `attempt` every `interval`. After `timeout`, calls `done` with the last attempt's error.
// The interval doubles after each attempt, up to `max_interval`.
void poll_until(Host& host, Duration interval, Duration timeout, PollAttempt attempt,
                StatusCallback done, Duration max_interval = 0s);

}  // namespace faultline
