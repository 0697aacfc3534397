#include "runtime/async.h"

#include <catch2/catch.hpp>

#include "runtime/sim/simulation.h"

namespace faultline {
namespace {

struct AsyncFixture {
  // Returns a job that appends `name` to `trace` after `delay`, and fails if `name` is upper case.
  Job make_traced_job(char name, Duration delay) {
    return [=, this](const StatusCallback& done) {
      loop.schedule_task(delay, [=, this] {
        trace += name;
        done(name < 'a' ? Status::make_failure({name}) : Status());
      });
    };
  }

  sim::Simulation simulation{1};
  sim::Process loop{simulation};
  std::string trace;
};

TEST_CASE_METHOD(AsyncFixture, "sequential jobs stop at the first failure") {
  const Jobs jobs{make_traced_job('a', 3s), make_traced_job('B', 2s), make_traced_job('c', 1s)};
  const Status status = wait_for_callback(
      loop, [&](const StatusCallback& done) { run_sequentially(loop, jobs, done); });
  CHECK(status.get_message() == "B");
  CHECK(trace == "aB");
}

TEST_CASE_METHOD(AsyncFixture, "concurrent jobs all complete, and the first failure is reported") {
  const Jobs jobs{make_traced_job('a', 3s), make_traced_job('B', 2s), make_traced_job('C', 1s)};
  const Status status = wait_for_callback(
      loop, [&](const StatusCallback& done) { run_concurrently(loop, jobs, done); });
  CHECK(status.get_message() == "C");
  CHECK(trace == "CBa");
}

TEST_CASE_METHOD(AsyncFixture, "empty or synchronous jobs complete from the event loop") {
  const Jobs jobs(GENERATE(0, 2), [](const StatusCallback& done) { done({}); });
  run_sequentially(loop, jobs, [&](const Status&) { trace += 's'; });
  run_concurrently(loop, jobs, [&](const Status&) { trace += 'c'; });
  CHECK(trace.empty());
  sleep_for(loop, 1ms);
  CHECK(trace == "sc");
}

TEST_CASE_METHOD(AsyncFixture, "a poll backs off, and times out with the last error") {
  const Time start_time = loop.get_time();
  std::vector<Duration> attempt_times;
  const auto attempt = [&](const StatusCallback&, const RetryCallback& retry) {
    attempt_times.push_back(loop.get_time() - start_time);
    retry("attempt " + std::to_string(attempt_times.size()));
  };
  const Status status = wait_for_callback(
      loop, [&](const StatusCallback& done) { poll_until(loop, 1s, 10s, attempt, done, 4s); });
  CHECK(attempt_times == std::vector<Duration>{0s, 1s, 3s, 7s, 11s});
  CHECK(status.get_message() == "timed out after 10 s: attempt 5");
}

TEST_CASE_METHOD(AsyncFixture, "a wait job succeeds at its condition or at its timeout") {
  const Time start_time = loop.get_time();
  const Duration ready_time = GENERATE(as<Duration>(), 2s, 1h);
  const auto is_ready = [&] { return loop.get_time() - start_time >= ready_time; };
  CHECK(wait_for_callback(loop, make_wait_job(loop, is_ready, 5s)).is_ok());
  const Duration delay = loop.get_time() - start_time - std::min<Duration>(ready_time, 5s);
  CHECK(delay >= 0s);
  CHECK(delay <= 100ms);
}

}  // namespace
}  // namespace faultline
