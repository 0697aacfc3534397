#include "runner/test_executor.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.h"
#include "checker/evidence/clocks.h"
#include "runner/test_phases.h"
#include "runner/worker_pool.h"

namespace faultline {
namespace {

constexpr Duration tick_period = 250ms;
constexpr Timestamp min_clock_step_micros = 500;

// Returns bounds on the wall-clock time of loop time 0, by the system clock's current setting.
TimestampBounds estimate_epoch(const EventLoop& loop) {
  const Time before = loop.get_time();
  const Timestamp wall_time = loop.get_wall_clock();
  return {wall_time - to_micros(loop.get_time()), wall_time - to_micros(before)};
}

class TestExecutor {
 public:
  TestExecutor(const TestConfig& config, ClusterSession& session, HistoryRecorder& recorder,
               Timestamp epoch, const ProgressCallback& progress)
      : config_(config),
        loop_(session.get_loop()),
        recorder_(recorder),
        progress_(progress),
        epoch_(epoch),
        random_(~config.cluster.seed),
        injector_scope_(session, recorder, config.keyspace, config.replication,
                        config.server_timestamps),
        injector_(session.get_fault_injector()),
        nemesis_(injector_, config.faults, config.schedule, random_.fork_generator()),
        workers_(config, injector_, recorder, epoch, random_.fork_generator()) {}

  void run_phases() {
    workers_.create_schema_objects();
    on_tick();
    run_phase(action::workload, [this] { run_workload(); });
    run_phase(action::recover, [this] { recover_cluster(); });
    // Runs before the final reads, whose read repair would hide divergence that a repair missed.
    if (config_.compares_replicas)
      run_phase(action::compare_replicas,
                [this] { compare_replicas(config_, injector_, workers_); });
    run_phase(action::final_reads, [this] { run_final_reads(config_, injector_, workers_); });
  }

 private:
  void run_phase(std::string_view name, const Task& body) {
    phase_ = {.name = std::string(name), .start_time = loop_.get_time()};
    recorder_.record_action_start(phase_);
    body();
    phase_.end_time = loop_.get_time();
    phase_.succeeded = true;
    recorder_.record_action_end(phase_);
  }

  void run_workload() {
    if (config_.load.time_limit)
      injector_.schedule_task(*config_.load.time_limit, [this] { workers_.stop_workers(); });
    nemesis_.start_schedule();
    workers_.start_workers();
    loop_.run_until([this] { return !workers_.is_workload_running(); });
  }

  void recover_cluster() {
    nemesis_.stop_schedule();
    loop_.run_until([this] { return nemesis_.is_quiescent() && workers_.is_idle(); });
    restart_cluster(config_, injector_);
    if (is_drain_required(config_)) drain_hints(config_, injector_);
  }

  void on_tick() {
    recorder_.flush_output();
    detect_clock_step();
    if (progress_) progress_([this] { return format_progress(); });
    injector_.schedule_task(tick_period, [this] { on_tick(); });
  }

  // Nodes that we start use this machine's system clock. A step of that clock also steps their
  // timestamps, so it is recorded.
  void detect_clock_step() {
    const TimestampBounds epoch = estimate_epoch(loop_);
    const Timestamp clock_step = std::clamp(epoch_, epoch.min, epoch.max) - epoch_;
    if (std::abs(clock_step - clock_step_) < min_clock_step_micros) return;
    clock_step_ = clock_step;
    injector_.record_event({.name = std::string(action::system_clock_step),
                            .offset = std::chrono::microseconds(clock_step)});
  }

  std::string format_progress() const {
    const auto elapsed =
        std::chrono::floor<std::chrono::seconds>(loop_.get_time() - phase_.start_time);
    const auto& limit = config_.load.time_limit;
    return fmt::format(
        "{}: {}{}, {}", phase_.name, format_duration(elapsed),
        workers_.is_workload_running() && limit ? " of " + format_duration(*limit) : "",
        format_count(workers_.get_invocation_count(), "operation"));
  }

  const TestConfig& config_;
  EventLoop& loop_;
  HistoryRecorder& recorder_;
  const ProgressCallback& progress_;
  Timestamp epoch_;
  Timestamp clock_step_ = 0;
  Random random_;
  FaultInjectorScope injector_scope_;
  FaultInjector& injector_;
  Nemesis nemesis_;
  WorkerPool workers_;
  NemesisOperation phase_{.name = std::string(action::workload)};
};

}  // namespace

Timestamp open_history(const TestConfig& config, EventLoop& loop, HistoryRecorder& recorder) {
  const Timestamp epoch = estimate_epoch(loop).min;
  recorder.record_metadata(make_test_metadata(config, epoch));
  return epoch;
}

void execute_test(const TestConfig& config, ClusterSession& session, HistoryRecorder& recorder,
                  Timestamp epoch, const ProgressCallback& progress) {
  TestExecutor(config, session, recorder, epoch, progress).run_phases();
}

}  // namespace faultline
