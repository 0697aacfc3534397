#include "runtime/sim/simulation.h"

#include <algorithm>
#include <utility>

#include "base/interrupt.h"

namespace faultline::sim {

void Simulation::run_until(const std::function<bool()>& is_done) {
  // Detects a zero-delay loop, which would exhaust memory. No cluster comes near this count.
  constexpr std::uint32_t max_events_per_instant = 4'000'000;
  std::uint32_t instant_event_count = 0;
  for (std::uint32_t iteration = 0; !is_done(); ++iteration) {
    if (iteration % 1024 == 0) throw_if_interrupted();
    if (events_.empty()) throw HarnessError("simulation deadlock: no events are pending");
    if (events_.get_next_time() > now_) {
      now_ = events_.get_next_time();
      instant_event_count = 0;
    } else {
      ++instant_event_count;
      if (instant_event_count == max_events_per_instant) {
        throw HarnessError("simulation livelock: events keep running, but no time passes");
      }
    }
    if (Process* const owner = events_.get_next_owner(); owner->is_paused_) {
      owner->suspended_timers_.push_back(events_.suspend_next());
      continue;
    }
    EventQueue::ScheduledEvent event = events_.pop_next();
    try {
      event.task();
    } catch (...) {
      event.task = nullptr;
      const auto on_crash = event.owner->options_.on_crash;  // a copy, to outlive the process
      if (!on_crash) throw;
      on_crash();
    }
  }
}

void Simulation::advance_time(Time time) { now_ = std::max(now_, time); }

Process::Process(Simulation& simulation, ProcessOptions options)
    : simulation_(simulation), options_(std::move(options)), random_(simulation.fork_random()) {}

TimerId Process::schedule_task(Duration delay, Task task) {
  constexpr TimerId invalid_timer = 1;  // no event has generation 0
  if (is_killed_) return invalid_timer;
  const Time deadline = get_time() + std::clamp(delay, Duration(0), Time::max() - get_time());
  return simulation_.events_.add_event(deadline, this, std::move(task));
}

std::unique_ptr<Stream> Process::open_connection(const Endpoint& to) {
  return simulation_.sockets_.open_connection(*this, to);
}

std::unique_ptr<Listener> Process::open_listener(
    const Endpoint& endpoint, std::function<void(std::unique_ptr<Stream>)> on_accept) {
  return simulation_.sockets_.open_listener(*this, endpoint, std::move(on_accept));
}

void Process::write_log(std::string_view line) {
  if (options_.log) options_.log(line);
}

void Process::kill_process() {
  is_killed_ = true;
  simulation_.sockets_.close_all(*this);
  simulation_.events_.remove_all(this);
}

// Suspended tasks became due earlier, so they run before the tasks that are due now.
void Process::resume_process() {
  is_paused_ = false;
  for (const TimerId timer : std::exchange(suspended_timers_, {}))
    simulation_.events_.resume_event(timer, get_time() - 1ns);
}

}  // namespace faultline::sim
