#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "nemesis/fault.h"

namespace faultline {

struct NemesisSchedule {
  // Each injection lasts 0.5 to 3 times `interval`. The fault is then idle for up to `interval`.
  Duration interval = 10s;
  // The expected duration of the workload. Every fault is first injected in its first quarter or,
  // if the fault is exclusive and not the only one, in its second.
  Duration workload_duration = 60s;
};

// Repeatedly injects and undoes each selected fault. Faults are independent of each other unless
// one is exclusive.
class Nemesis {
 public:
  Nemesis(FaultInjector& injector, const std::vector<FaultSelection>& selections,
          NemesisSchedule schedule, Random random);

  // Throws InputError if the target permits no injection of a selected fault.
  void start_schedule();
  // Stops injecting, and undoes the active faults.
  void stop_schedule();
  // Once stopped, returns whether every fault is undone. An admin command that is still running has
  // nothing to undo, and is ignored.
  bool is_quiescent() const;

 private:
  enum class FaultCycleState : std::uint8_t { idle, waiting, injecting, active, undoing };
  struct FaultCycle {
    FaultSelection selection;
    Random random;
    std::vector<const FaultVariant*> remaining_variants;  // not yet used in this round
    bool is_first_injection = true;
    std::optional<Time> first_attempt_time;
    bool has_taken_effect = false;
    FaultCycleState state = FaultCycleState::idle;
    TimerId timer = 0;  // ends the active injection
    FaultInjection injection;
  };

  void schedule_next_injection(FaultCycle& cycle, Duration duration);
  bool is_any_starved() const;
  void on_injection_due(FaultCycle& cycle);
  void inject_when_healthy(FaultCycle& cycle);
  // Generates injections until `is_fault_permitted` accepts one. Returns false after 20 attempts
  // per variant.
  bool generate_injection(FaultCycle& cycle);
  void inject_fault(FaultCycle& cycle);
  void schedule_undo(FaultCycle& cycle);
  void recover_partially(FaultCycle& cycle);
  void extend_partial_recovery(FaultCycle& cycle, Time deadline);
  void undo_fault(FaultCycle& cycle);
  bool is_undone(const FaultCycle& cycle) const;
  Duration generate_idle_duration(FaultCycle& cycle) const;

  FaultInjector& injector_;
  NemesisSchedule schedule_;
  std::deque<FaultCycle> cycles_;
  const FaultCycle* exclusive_cycle_ = nullptr;  // the exclusive fault that is due or in progress
  bool is_stopped_ = false;
};

}  // namespace faultline
