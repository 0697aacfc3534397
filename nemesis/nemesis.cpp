#include "nemesis/nemesis.h"

#include <algorithm>

namespace faultline {
namespace {

constexpr std::size_t max_attempts_per_variant = 20;
constexpr int max_starvation_interval_count = 6;

NemesisOperation make_nemesis_operation(std::string_view name, const Fault& fault,
                                        const FaultInjection& injection) {
  return {.name = std::string(name),
          .fault = std::string(fault.name),
          .nodes = injection.nodes,
          .text = injection.description};
}

}  // namespace

Nemesis::Nemesis(FaultInjector& injector, const std::vector<FaultSelection>& selections,
                 NemesisSchedule schedule, Random random)
    : injector_(injector), schedule_(schedule) {
  for (const FaultSelection& selection : selections) {
    cycles_.push_back({.selection = selection,
                       .random = random.fork_generator(),
                       .remaining_variants = {selection.variants[0]}});
  }
}

void Nemesis::start_schedule() {
  for (const FaultCycle& cycle : cycles_) {
    if (FaultCycle cycle_copy = cycle; generate_injection(cycle_copy)) continue;
    throw InputError("this " + std::string(cycle.selection.fault->name) +
                     " fault would leave a datacenter without a quorum, which requires "
                     "\"quorum-loss\" in allow");
  }
  const Duration max_initial_delay = std::min(schedule_.interval, schedule_.workload_duration / 4);
  for (FaultCycle& cycle : cycles_) {
    const bool is_deferred = cycle.selection.fault->is_exclusive && cycles_.size() > 1;
    schedule_next_injection(cycle,
                            cycle.random.next_between(max_initial_delay / 3, max_initial_delay) +
                                (is_deferred ? max_initial_delay : 0s));
  }
}

void Nemesis::stop_schedule() {
  is_stopped_ = true;
  for (FaultCycle& cycle : cycles_) undo_fault(cycle);
}

bool Nemesis::is_quiescent() const {
  return std::ranges::all_of(cycles_, [&](const FaultCycle& cycle) { return is_undone(cycle); });
}

bool Nemesis::is_undone(const FaultCycle& cycle) const {
  return cycle.state == FaultCycleState::idle ||
         (!cycle.injection.undo && !cycle.selection.fault->is_exclusive);
}

void Nemesis::schedule_next_injection(FaultCycle& cycle, Duration duration) {
  if (exclusive_cycle_ == &cycle) exclusive_cycle_ = nullptr;
  cycle.state = FaultCycleState::idle;
  injector_.schedule_task(duration, [this, &cycle] { on_injection_due(cycle); });
}

void Nemesis::on_injection_due(FaultCycle& cycle) {
  if (is_stopped_) return;
  if (exclusive_cycle_ != nullptr || (cycle.has_taken_effect && is_any_starved())) {
    return schedule_next_injection(cycle, generate_idle_duration(cycle) / 4);
  }
  if (!cycle.selection.fault->is_exclusive) return inject_fault(cycle);
  exclusive_cycle_ = &cycle;
  cycle.state = FaultCycleState::waiting;
  for (FaultCycle& other : cycles_) undo_fault(other);
  inject_when_healthy(cycle);
}

// Faults compete for nodes: a dead node cannot be paused, and an existing cluster permits a fault
// on only one. So no fault is injected again while another has yet to take effect, for up to six
// intervals after its first attempt.
bool Nemesis::is_any_starved() const {
  return std::ranges::any_of(cycles_, [&](const FaultCycle& cycle) {
    return !cycle.has_taken_effect && cycle.first_attempt_time &&
           injector_.get_loop().get_time() <
               *cycle.first_attempt_time + schedule_.interval * max_starvation_interval_count;
  });
}

// An injection that is due proceeds even after `stop`; otherwise short runs would often omit it.
void Nemesis::inject_when_healthy(FaultCycle& cycle) {
  if (!std::ranges::all_of(
          cycles_, [&](const FaultCycle& other) { return &other == &cycle || is_undone(other); })) {
    injector_.schedule_task(50ms, [this, &cycle] { inject_when_healthy(cycle); });
    return;
  }
  injector_.restart_stopped_nodes([this, &cycle](const Status& status) {
    if (status.is_ok()) return inject_fault(cycle);
    schedule_next_injection(cycle, generate_idle_duration(cycle));
  });
}

bool Nemesis::generate_injection(FaultCycle& cycle) {
  for (std::size_t remaining_attempt_count =
           max_attempts_per_variant * cycle.selection.variants.size();
       remaining_attempt_count > 0; --remaining_attempt_count) {
    if (cycle.remaining_variants.empty()) {
      cycle.remaining_variants = cycle.selection.variants;
      cycle.random.shuffle(cycle.remaining_variants);
    }
    cycle.injection = cycle.remaining_variants.back()->generate_injection(
        {injector_, cycle.random, cycle.is_first_injection, cycle.selection.can_delay_messages});
    cycle.remaining_variants.pop_back();
    if (injector_.get_target().is_fault_permitted(cycle.selection.fault->required_capability,
                                                  cycle.injection.nodes))
      return true;
  }
  return false;
}

void Nemesis::inject_fault(FaultCycle& cycle) {
  if (!cycle.first_attempt_time) cycle.first_attempt_time = injector_.get_loop().get_time();
  if (!generate_injection(cycle)) return schedule_next_injection(cycle, 1s);
  cycle.is_first_injection = false;
  cycle.state = FaultCycleState::injecting;
  // A failed injection may have taken effect partially, so it is undone like any other.
  injector_.execute_and_record(
      make_nemesis_operation(action::inject, *cycle.selection.fault, cycle.injection),
      cycle.injection.inject, [this, &cycle](const Status& status) {
        cycle.has_taken_effect |= status.is_ok();
        schedule_undo(cycle);
      });
}

void Nemesis::schedule_undo(FaultCycle& cycle) {
  if (!cycle.injection.undo) return schedule_next_injection(cycle, generate_idle_duration(cycle));
  cycle.state = FaultCycleState::active;
  if (is_stopped_ || exclusive_cycle_ != nullptr || !cycle.has_taken_effect)
    return undo_fault(cycle);
  // The minimum of two samples gives more injections, and still some that last long enough to
  // trigger failure detectors.
  const Duration first_sample =
      cycle.random.next_between(schedule_.interval / 2, schedule_.interval * 3);
  const Duration second_sample =
      cycle.random.next_between(schedule_.interval / 2, schedule_.interval * 3);
  cycle.timer = injector_.schedule_task(std::min(first_sample, second_sample), [this, &cycle] {
    if (cycle.injection.recover_partially) {
      recover_partially(cycle);
    } else {
      undo_fault(cycle);
    }
  });
}

void Nemesis::recover_partially(FaultCycle& cycle) {
  cycle.state = FaultCycleState::injecting;
  NemesisOperation operation =
      make_nemesis_operation(action::recover_partly, *cycle.selection.fault, cycle.injection);
  operation.text = cycle.injection.recovery_description;
  injector_.execute_and_record(
      operation, cycle.injection.recover_partially, [this, &cycle](const Status&) {
        cycle.state = FaultCycleState::active;
        if (is_stopped_ || exclusive_cycle_ != nullptr) return undo_fault(cycle);
        extend_partial_recovery(cycle, injector_.get_loop().get_time() + schedule_.interval * 2);
      });
}

// Keeps the partial recovery active for half an interval after every node is running, so that reads
// can reach any quorum. By default that is long enough for blocked requests to time out.
void Nemesis::extend_partial_recovery(FaultCycle& cycle, Time deadline) {
  if (injector_.get_running_nodes() == injector_.get_members() ||
      injector_.get_loop().get_time() >= deadline) {
    cycle.timer =
        injector_.schedule_task(schedule_.interval / 2, [this, &cycle] { undo_fault(cycle); });
    return;
  }
  cycle.timer = injector_.schedule_task(schedule_.interval / 10, [this, &cycle, deadline] {
    extend_partial_recovery(cycle, deadline);
  });
}

void Nemesis::undo_fault(FaultCycle& cycle) {
  if (cycle.state != FaultCycleState::active) return;
  cycle.state = FaultCycleState::undoing;
  injector_.get_loop().cancel_timer(cycle.timer);
  injector_.execute_and_record(
      make_nemesis_operation(action::undo, *cycle.selection.fault, cycle.injection),
      cycle.injection.undo, [this, &cycle](const Status&) {
        schedule_next_injection(cycle, generate_idle_duration(cycle));
      });
}

Duration Nemesis::generate_idle_duration(FaultCycle& cycle) const {
  if (!cycle.has_taken_effect) return schedule_.interval / 5;
  // Leaves time for the other faults between two injections of an exclusive fault.
  const int scale = cycle.selection.fault->is_exclusive && cycles_.size() > 1 ? 4 : 1;
  return scale * cycle.random.next_between(schedule_.interval / 5, schedule_.interval);
}

}  // namespace faultline
