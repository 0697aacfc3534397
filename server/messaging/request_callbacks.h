#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "base/node.h"
#include "runtime/host.h"

namespace faultline::server {

using MessageId = std::uint64_t;

// Handles the responses to one request, which is sent to one or more nodes with the same message
// ID.
class RequestCallback {
 public:
  virtual ~RequestCallback() = default;

  virtual void on_response(NodeId from, std::string_view payload) = 0;
  virtual void on_failure(NodeId from) = 0;
  // Called at the `expiry` of `register_callback` or `set_timer`. It must call `set_timer` or
  // `remove_callback`.
  virtual void on_timer() = 0;
};

// The registered callbacks and their timers. Nearly all are removed long before they expire, so
// they share one host timer, which may fire spuriously instead of being rescheduled.
class RequestCallbacks {
 public:
  explicit RequestCallbacks(Host& host)
      : host_(host), serial_(host.get_random().next_below(1U << 31)) {}

  MessageId register_callback(std::shared_ptr<RequestCallback> callback, Time expiry);
  void set_timer(MessageId id, Time expiry);
  // Later responses are ignored. Does nothing if `id` is not registered.
  void remove_callback(MessageId id);
  // Returns nullptr if `id` is not registered.
  std::shared_ptr<RequestCallback> find(MessageId id) const;

 private:
  struct CallbackSlot {
    std::shared_ptr<RequestCallback> callback;
    MessageId id = 0;
    Time expiry{};
    std::uint32_t heap_index = 0;
  };

  bool is_registered(MessageId id) const;
  bool is_due_before(std::size_t a, std::size_t b) const;
  void swap_heap_entries(std::size_t a, std::size_t b);
  void restore_heap(std::size_t heap_index);
  void arm_timer();
  void run_expired_timers();

  Host& host_;
  // Starts at a random value, so that a response to a previous incarnation matches no callback.
  std::uint64_t serial_;
  std::vector<CallbackSlot> slots_;
  std::vector<std::uint32_t> free_slots_;
  std::vector<std::uint32_t> heap_;  // slot indexes, as a min-heap by expiry
  TimerId timer_ = 0;
  Time timer_expiry_ = Time::max();
};

}  // namespace faultline::server
