#include "cluster/sim/idle.h"

#include <algorithm>
#include <utility>

namespace faultline::sim {
namespace {

// Simulated at the start and the end. Long enough for the failure detectors to converge.
constexpr Duration boundary_interval = 90s;
// Long enough for two rounds of hint dispatch and batchlog replay, which run every 10 s.
constexpr Duration quiescence_interval = 21s;
// An upper bound, because nodes that retry a failing operation never become quiescent.
constexpr Duration max_active_interval = 5min;
constexpr Duration min_skip_duration = 5min;
constexpr int max_skip_count = 24;

struct IdleTimeSkipper {
  Simulation& world;
  Process& loop;
  const SimulatedNetwork& network;
  Time end_time;
  Duration skip_duration;
  StatusCallback done;

  void run_interval(Time start_time, Duration length) const {
    if (end_time - world.get_time() <= length + boundary_interval) {
      loop.schedule_task(end_time - world.get_time(), [done = done] { done({}); });
    } else {
      loop.schedule_task(length,
                         [skipper = *this, start_time] { skipper.skip_if_quiescent(start_time); });
    }
  }

  void skip_if_quiescent(Time start_time) const {
    const Time now = world.get_time();
    if (now - network.get_last_activity_time() < quiescence_interval &&
        now - start_time < max_active_interval) {
      return run_interval(start_time, quiescence_interval);
    }
    world.advance_time(
        std::min({now + skip_duration, end_time - boundary_interval, loop.get_next_task_time()}));
    run_interval(world.get_time(), quiescence_interval);
  }
};

}  // namespace

void skip_idle_time(Simulation& world, Process& loop, const SimulatedNetwork& network,
                    Duration duration, StatusCallback done) {
  const Duration skip_duration = std::max(min_skip_duration, duration / max_skip_count);
  const IdleTimeSkipper skipper{world,         loop,           network, world.get_time() + duration,
                                skip_duration, std::move(done)};
  skipper.run_interval(world.get_time(),
                       duration <= min_skip_duration ? duration : boundary_interval);
}

}  // namespace faultline::sim
