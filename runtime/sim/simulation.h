#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "runtime/host.h"
#include "runtime/sim/event_queue.h"
#include "runtime/sim/sockets.h"

namespace faultline::sim {

// The virtual time and the network that simulated processes share. It must outlive them.
// Simulations share no state, so each thread can run one.
class Simulation {
 public:
  // The unskewed wall-clock time at the start of a simulation: 2027-01-01 00:00 UTC.
  static constexpr Timestamp epoch = 1'798'761'600'000'000;

  explicit Simulation(std::uint64_t seed) : random_(seed), sockets_(random_.fork_generator()) {}
  Simulation(const Simulation&) = delete;
  Simulation& operator=(const Simulation&) = delete;

  Time get_time() const { return now_; }
  Random fork_random() { return random_.fork_generator(); }

  // Like EventLoop::run_until. Throws HarnessError if no events remain while `is_done` is false, or
  // if virtual time stops advancing.
  void run_until(const std::function<bool()>& is_done);

  // Advances to `time` as if every process were suspended: tasks that become due meanwhile run
  // late.
  void advance_time(Time time);

 private:
  friend class Process;

  Time now_ = 0s;
  Random random_;
  SocketNetwork sockets_;
  EventQueue events_;
};

// One incarnation of a simulated process. The destructor kills it.
class Process final : public EventLoop {
 public:
  struct ProcessOptions {
    std::function<void(std::string_view line)> log;
    // Called inside the catch block when a task of this process throws. It may destroy the process
    // or rethrow. If empty, the exception propagates out of `run_until`.
    std::function<void()> on_crash;
  };

  explicit Process(Simulation& simulation) : Process(simulation, ProcessOptions()) {}
  Process(Simulation& simulation, ProcessOptions options);
  ~Process() override { kill_process(); }
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  Time get_time() const override { return simulation_.now_; }
  Timestamp get_wall_clock() const override {
    return Simulation::epoch + to_micros(get_time() + clock_offset_);
  }
  Random& get_random() override { return random_; }
  TimerId schedule_task(Duration delay, Task task) override;
  void cancel_timer(TimerId timer) override { simulation_.events_.remove_event(timer); }
  std::unique_ptr<Stream> open_connection(const Endpoint& to) override;
  std::unique_ptr<Listener> open_listener(
      const Endpoint& endpoint, std::function<void(std::unique_ptr<Stream>)> on_accept) override;
  void write_log(std::string_view line) override;
  // Runs every process of the simulation.
  void run_until(const std::function<bool()>& is_done) override { simulation_.run_until(is_done); }

  void set_clock_offset(Duration offset) { clock_offset_ = offset; }
  // Returns the deadline of the first pending task, or Time::max().
  Time get_next_task_time() const { return simulation_.events_.get_earliest_deadline(this); }

  // Discards pending and future tasks, and closes the process's sockets.
  void kill_process();
  // Suspends tasks as they become due. Sockets stay open.
  void pause_process() { is_paused_ = true; }
  void resume_process();
  bool is_paused() const { return is_paused_; }

 private:
  friend class Simulation;

  Simulation& simulation_;
  ProcessOptions options_;
  Random random_;
  Duration clock_offset_ = 0s;
  bool is_killed_ = false;
  bool is_paused_ = false;
  std::vector<TimerId> suspended_timers_;
};

}  // namespace faultline::sim
