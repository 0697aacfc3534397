#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "runtime/host.h"

namespace faultline {

// Calls `start` with a callback, runs `loop` until the callback is called, and returns its
// argument.
template <class Value = Status, class StartFunction>
Value wait_for_callback(EventLoop& loop, StartFunction&& start) {
  // Shared, because an exception may end the wait while the callback is still pending.
  const auto value = std::make_shared<std::optional<Value>>();
  std::forward<StartFunction>(start)([value](Value result) { *value = std::move(result); });
  loop.run_until([&] { return value->has_value(); });
  return std::move(**value);
}

inline void sleep_for(EventLoop& loop, Duration duration) {
  wait_for_callback(loop, [&](const StatusCallback& done) {
    loop.schedule_task(duration, [done] { done({}); });
  });
}

// Schedules `done(status)` on the event loop. For functions that know their result immediately,
// since a StatusCallback must not be called synchronously.
inline void post_completion(Host& host, StatusCallback done, Status status = {}) {
  host.schedule_task(0s, [done = std::move(done), status = std::move(status)] { done(status); });
}

// Returns a callback that must be called `count` times, where `count` > 0. The last call invokes
// `done` with the first failure, or with success.
inline StatusCallback make_countdown_callback(std::size_t count, StatusCallback done) {
  struct CountdownState {
    std::size_t remaining_count;
    StatusCallback done;
    Status status;
  };
  return [state = std::make_shared<CountdownState>(CountdownState{count, std::move(done)})](
             const Status& status) {
    if (state->status.is_ok()) state->status = status;
    --state->remaining_count;
    if (state->remaining_count == 0) state->done(state->status);
  };
}

}  // namespace faultline
