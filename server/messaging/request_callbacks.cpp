#include "server/messaging/request_callbacks.h"

#include <algorithm>
#include <utility>

namespace faultline::server {
namespace {

// A message ID is a serial number in the high bits and a slot index in the low `slot_bits`.
constexpr int slot_bits = 24;

std::uint32_t get_slot_index(MessageId id) { return id & ((1U << slot_bits) - 1); }

}  // namespace

MessageId RequestCallbacks::register_callback(std::shared_ptr<RequestCallback> callback,
                                              Time expiry) {
  if (free_slots_.empty()) {
    free_slots_.push_back(slots_.size());
    slots_.emplace_back();
  }
  const std::uint32_t index = free_slots_.back();
  free_slots_.pop_back();
  const MessageId id = ++serial_ << slot_bits | index;
  slots_[index] = {std::move(callback), id, expiry, static_cast<std::uint32_t>(heap_.size())};
  heap_.push_back(index);
  restore_heap(heap_.size() - 1);
  arm_timer();
  return id;
}

void RequestCallbacks::set_timer(MessageId id, Time expiry) {
  if (!is_registered(id)) return;
  CallbackSlot& slot = slots_[get_slot_index(id)];
  slot.expiry = expiry;
  restore_heap(slot.heap_index);
  arm_timer();
}

void RequestCallbacks::remove_callback(MessageId id) {
  if (!is_registered(id)) return;
  CallbackSlot& slot = slots_[get_slot_index(id)];
  const std::size_t heap_index = slot.heap_index;
  swap_heap_entries(heap_index, heap_.size() - 1);
  heap_.pop_back();
  if (heap_index < heap_.size()) restore_heap(heap_index);
  free_slots_.push_back(get_slot_index(id));
  slot.id = 0;
  slot.callback.reset();
}

std::shared_ptr<RequestCallback> RequestCallbacks::find(MessageId id) const {
  return is_registered(id) ? slots_[get_slot_index(id)].callback : nullptr;
}

bool RequestCallbacks::is_registered(MessageId id) const {
  return id != 0 && get_slot_index(id) < slots_.size() && slots_[get_slot_index(id)].id == id;
}

bool RequestCallbacks::is_due_before(std::size_t a, std::size_t b) const {
  const CallbackSlot& first = slots_[heap_[a]];
  const CallbackSlot& second = slots_[heap_[b]];
  return std::pair(first.expiry, first.id) < std::pair(second.expiry, second.id);
}

void RequestCallbacks::swap_heap_entries(std::size_t a, std::size_t b) {
  std::swap(heap_[a], heap_[b]);
  slots_[heap_[a]].heap_index = a;
  slots_[heap_[b]].heap_index = b;
}

void RequestCallbacks::restore_heap(std::size_t heap_index) {
  while (heap_index > 0 && is_due_before(heap_index, (heap_index - 1) / 2)) {
    swap_heap_entries(heap_index, (heap_index - 1) / 2);
    heap_index = (heap_index - 1) / 2;
  }
  for (std::size_t child = 2 * heap_index + 1; child < heap_.size(); child = 2 * heap_index + 1) {
    if (child + 1 < heap_.size() && is_due_before(child + 1, child)) ++child;
    if (!is_due_before(child, heap_index)) break;
    swap_heap_entries(child, heap_index);
    heap_index = child;
  }
}

void RequestCallbacks::arm_timer() {
  if (heap_.empty() || slots_[heap_.front()].expiry >= timer_expiry_) return;
  timer_expiry_ = slots_[heap_.front()].expiry;
  host_.cancel_timer(timer_);
  timer_ = host_.schedule_task(std::max(timer_expiry_ - host_.get_time(), Duration::zero()),
                               [this] { run_expired_timers(); });
}

void RequestCallbacks::run_expired_timers() {
  const Time now = host_.get_time();
  timer_ = 0;
  timer_expiry_ = Time::min();  // keeps `on_timer` handlers from rescheduling the host timer
  while (!heap_.empty() && slots_[heap_.front()].expiry <= now) {
    const std::shared_ptr<RequestCallback> due = slots_[heap_.front()].callback;
    due->on_timer();
  }
  timer_expiry_ = Time::max();
  arm_timer();
}

}  // namespace faultline::server
