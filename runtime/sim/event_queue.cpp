#include "runtime/sim/event_queue.h"

#include <algorithm>
#include <utility>

namespace faultline::sim {

TimerId EventQueue::add_event(Time deadline, Process* owner, Task&& task) {
  if (free_slots_.empty()) {
    free_slots_.push_back(slots_.size());
    slots_.emplace_back();
  }
  const std::uint32_t slot = free_slots_.back();
  free_slots_.pop_back();
  slots_[slot].event.owner = owner;
  slots_[slot].event.task.swap(task);
  enqueue_slot(slot, deadline);
  return make_timer_id(slot);
}

// The task is destroyed last, because what it captured may add or remove other events.
void EventQueue::remove_event(TimerId id) {
  if (has_event(id)) release_slot(static_cast<std::uint32_t>(id));
}

void EventQueue::remove_all(const Process* owner) {
  for (std::uint32_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot].event.owner == owner) release_slot(slot);
  }
}

EventQueue::ScheduledEvent EventQueue::pop_next() { return release_slot(heap_.front().slot); }

TimerId EventQueue::suspend_next() {
  const std::uint32_t slot = heap_.front().slot;
  dequeue_slot(slot);
  return make_timer_id(slot);
}

void EventQueue::resume_event(TimerId id, Time deadline) {
  if (has_event(id)) enqueue_slot(static_cast<std::uint32_t>(id), deadline);
}

Time EventQueue::get_earliest_deadline(const Process* owner) const {
  Time earliest = Time::max();
  for (const HeapEntry& entry : heap_) {
    if (slots_[entry.slot].event.owner == owner) earliest = std::min(earliest, entry.deadline);
  }
  return earliest;
}

bool EventQueue::has_event(TimerId id) const {
  const auto slot = static_cast<std::uint32_t>(id);
  return slot < slots_.size() && make_timer_id(slot) == id;
}

EventQueue::ScheduledEvent EventQueue::release_slot(std::uint32_t slot) {
  EventSlot& released = slots_[slot];
  if (released.position != not_queued) dequeue_slot(slot);
  ++released.generation;
  if (released.generation == 0) released.generation = 1;
  free_slots_.push_back(slot);
  ScheduledEvent event{.owner = std::exchange(released.event.owner, nullptr)};
  event.task.swap(released.event.task);
  return event;
}

void EventQueue::enqueue_slot(std::uint32_t slot, Time deadline) {
  heap_.emplace_back();
  sift_entry(heap_.size() - 1, {deadline, next_sequence_++, slot});
}

void EventQueue::dequeue_slot(std::uint32_t slot) {
  const std::size_t hole = std::exchange(slots_[slot].position, not_queued);
  const HeapEntry last = heap_.back();
  heap_.pop_back();
  if (hole < heap_.size()) sift_entry(hole, last);
}

// Sifts the empty heap position `hole` up or down to where `entry` belongs, and stores `entry`
// there.
void EventQueue::sift_entry(std::size_t hole, HeapEntry entry) {
  const auto fill_hole_from = [&](std::size_t other) {
    heap_[hole] = heap_[other];
    slots_[heap_[hole].slot].position = hole;
    hole = other;
  };
  while (hole > 0 && entry < heap_[(hole - 1) / 2]) fill_hole_from((hole - 1) / 2);
  for (std::size_t child = 2 * hole + 1; child < heap_.size(); child = 2 * hole + 1) {
    if (child + 1 < heap_.size() && heap_[child + 1] < heap_[child]) ++child;
    if (entry < heap_[child]) break;
    fill_hole_from(child);
  }
  heap_[hole] = entry;
  slots_[entry.slot].position = hole;
}

}  // namespace faultline::sim
