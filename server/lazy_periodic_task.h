#pragma once

#include <utility>

#include "runtime/host.h"

namespace faultline::server {

// A task that Cassandra runs at a fixed period, and that usually has no work. It keeps that
// schedule, but runs only at the first tick after each `schedule` call, so an idle node has no
// timer.
class LazyPeriodicTask {
 public:
  LazyPeriodicTask(Host& host, Duration initial_delay, Duration period, Task task)
      : host_(host),
        first_run_time_(host.get_time() + initial_delay),
        period_(period),
        task_(std::move(task)) {}
  LazyPeriodicTask(const LazyPeriodicTask&) = delete;
  LazyPeriodicTask& operator=(const LazyPeriodicTask&) = delete;

  void schedule_run() {
    if (is_scheduled_) return;
    is_scheduled_ = true;
    const Duration elapsed = host_.get_time() - first_run_time_;
    host_.schedule_task(elapsed < 0ns ? -elapsed : period_ - elapsed % period_, [this] {
      is_scheduled_ = false;
      task_();
    });
  }

 private:
  Host& host_;
  Time first_run_time_;
  Duration period_;
  Task task_;
  bool is_scheduled_ = false;
};

}  // namespace faultline::server
