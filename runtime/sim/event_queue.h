#pragma once

#include <cstdint>
#include <vector>

#include "runtime/host.h"

namespace faultline::sim {

class Process;

// A priority queue of tasks, ordered by deadline and then by insertion. Most timers are timeouts
// that get canceled, so `remove` deletes the heap entry eagerly, which keeps the heap shallow.
class EventQueue {
 public:
  struct ScheduledEvent {
    Process* owner = nullptr;
    Task task;
  };

  TimerId add_event(Time deadline, Process* owner, Task&& task);
  // Does nothing if the event has already run or been removed.
  void remove_event(TimerId id);
  void remove_all(const Process* owner);

  bool empty() const { return heap_.empty(); }
  Time get_next_time() const { return heap_.front().deadline; }
  Process* get_next_owner() const { return slots_[heap_.front().slot].event.owner; }
  ScheduledEvent pop_next();

  // Takes the next event out of the heap without running it. It can still be removed.
  TimerId suspend_next();
  // Requeues a suspended event at `deadline`, unless it has been removed.
  void resume_event(TimerId id, Time deadline);

  // Returns Time::max() if `owner` has no queued event.
  Time get_earliest_deadline(const Process* owner) const;

 private:
  static constexpr std::uint32_t not_queued = UINT32_MAX;

  struct EventSlot {
    ScheduledEvent event;
    std::uint32_t generation = 1;  // distinguishes IDs when the slot is reused
    std::uint32_t position = not_queued;
  };
  struct HeapEntry {
    Time deadline;
    std::uint64_t sequence;
    std::uint32_t slot;

    bool operator<(const HeapEntry& other) const {
      return deadline != other.deadline ? deadline < other.deadline : sequence < other.sequence;
    }
  };

  TimerId make_timer_id(std::uint32_t slot) const {
    return TimerId{slots_[slot].generation} << 32 | slot;
  }
  bool has_event(TimerId id) const;
  ScheduledEvent release_slot(std::uint32_t slot);
  void enqueue_slot(std::uint32_t slot, Time deadline);
  void dequeue_slot(std::uint32_t slot);
  void sift_entry(std::size_t hole, HeapEntry entry);

  std::vector<EventSlot> slots_;
  std::vector<std::uint32_t> free_slots_;
  std::vector<HeapEntry> heap_;
  std::uint64_t next_sequence_ = 0;
};

}  // namespace faultline::sim
