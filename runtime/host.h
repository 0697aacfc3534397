#pragma once

#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/errors.h"
#include "base/random.h"
#include "base/time.h"
#include "runtime/close_reason.h"

namespace faultline {

struct Endpoint {
  std::string address;
  std::uint16_t port = 0;

  auto operator<=>(const Endpoint&) const = default;
};

// A TCP connection. The destructor closes it, and no handler runs afterwards. A handler may destroy
// the stream that called it.
class Stream {
 public:
  struct StreamHandlers {
    std::function<void()> on_connect;  // only for outgoing connections; may be empty
    std::function<void(std::string_view bytes)> on_receive;
    std::function<void(const CloseReason& reason)> on_close;  // also called if connecting fails
  };

  virtual ~Stream() = default;
  // Starts delivering events to `handlers`. Call it once, before returning to the event loop.
  virtual void start_reading(StreamHandlers handlers) = 0;
  // Copies `bytes`. All bytes queued in one iteration of the event loop are sent together.
  virtual void send_bytes(std::string_view bytes) = 0;
};

// Accepts connections until it is destroyed.
class Listener {
 public:
  virtual ~Listener() = default;
};

using Task = std::function<void()>;
using TimerId = std::uint64_t;  // never 0

// The clocks, timers and network of one single-threaded process, real or simulated. Handlers run
// one at a time and to completion, and never synchronously from the call that registered them. When
// a process is killed, its pending tasks are discarded.
class Host {
 public:
  virtual ~Host() = default;

  virtual Time get_time() const = 0;
  // Returns this process's wall-clock time, which clock faults may skew.
  virtual Timestamp get_wall_clock() const = 0;
  virtual Random& get_random() = 0;

  // Runs `task` after `delay`. Tasks with the same deadline run in the order they were scheduled.
  virtual TimerId schedule_task(Duration delay, Task task) = 0;
  // Does nothing if `timer` is 0 or has already fired.
  virtual void cancel_timer(TimerId timer) = 0;

  virtual std::unique_ptr<Stream> open_connection(const Endpoint& to) = 0;
  // Throws HarnessError if the endpoint cannot be bound.
  virtual std::unique_ptr<Listener> open_listener(
      const Endpoint& endpoint, std::function<void(std::unique_ptr<Stream>)> on_accept) = 0;

  // Adds a line to this process's log.
  virtual void write_log(std::string_view line) = 0;
};

// A host whose event loop is run by its owner. Synchronous code waits by running the loop; handlers
// must not.
class EventLoop : public Host {
 public:
  // Runs handlers until `is_done` returns true, checking it after each handler. Throws Interrupted
  // on Ctrl-C, and propagates exceptions from handlers.
  virtual void run_until(const std::function<bool()>& is_done) = 0;
};

}  // namespace faultline
