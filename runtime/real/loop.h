#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include "runtime/host.h"

namespace faultline {

// The event loop of a real process, with TCP sockets and the system clocks.
class RealLoop : public EventLoop {
 public:
  // Queues `task`. This is the only thread-safe method.
  virtual void post_task(Task task) = 0;
};

struct RealLoopOptions {
  std::uint64_t seed = 0;
  // The instant at which `get_time` returns 0. Loops with the same origin report the same time.
  std::chrono::steady_clock::time_point origin = std::chrono::steady_clock::now();
  // False for a loop on a background thread, which must keep running during cleanup after Ctrl-C.
  bool is_interruptible = true;
  std::function<void(std::string_view line)> log;  // if empty, lines are discarded
  std::function<Duration()> clock_offset;          // added to `get_wall_clock`; may be empty
};

// Streams and listeners must be destroyed before their loop.
std::unique_ptr<RealLoop> make_real_loop(RealLoopOptions options = {});

}  // namespace faultline
