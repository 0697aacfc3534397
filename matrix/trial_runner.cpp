#include "matrix/trial_runner.h"

#include <algorithm>
#include <utility>

namespace faultline {
namespace {

// Backpressure: an overloaded cluster slows the trials down.
constexpr std::size_t max_active_trial_count = 300;
constexpr std::size_t max_concurrent_final_reads = 32;

}  // namespace

TrialRunner::TrialRunner(const TestConfig& test, FaultInjector& fault_injector,
                         HistoryRecorder& recorder, Timestamp epoch)
    : fault_injector_(fault_injector),
      step_timeout_(400ms + 3 * test.cluster.wan_rtt),
      connections_(test, fault_injector, recorder, epoch,
                   [this](const PendingOperation& call) { on_operation_complete(call); }) {}

void TrialRunner::run_trials(const std::vector<Trial>& trials, Duration interval) {
  first_key_ = trials_.size();
  progress_.clear();
  trials_.insert(trials_.end(), trials.begin(), trials.end());
  start_next_trial(interval);
  fault_injector_.get_loop().run_until([&] {
    return progress_.size() == trials.size() && active_trial_count_ + in_flight_count_ == 0;
  });
}

void TrialRunner::start_next_trial(Duration interval) {
  if (first_key_ + progress_.size() == trials_.size()) return;
  if (active_trial_count_ < max_active_trial_count) {
    ++active_trial_count_;
    progress_.emplace_back();
    send_next_operation(first_key_ + progress_.size() - 1);
  }
  if (first_key_ + progress_.size() < trials_.size())
    fault_injector_.schedule_task(interval, [this, interval] { start_next_trial(interval); });
}

// An operation blocked by a partition takes seconds to time out, so the trial continues after
// `step_timeout_`.
void TrialRunner::send_next_operation(Key key) {
  const Trial& trial = trials_[key];
  TrialProgress& progress = get_progress(key);
  progress.timeout_timer = 0;
  if (progress.sent_count > trial.reads.size()) {
    --active_trial_count_;
    return;
  }
  const std::size_t step = progress.sent_count++;
  const auto writer = static_cast<std::uint32_t>(key * max_step_count);
  PendingOperation& call = progress.calls.at(step);
  if (step == 0) {
    call.op = {.value = key + 1,
               .key = key,
               .process = writer,
               .node = trial.writer,
               .function = OperationFunction::write,
               .level = trial.levels.write};
  } else {
    const Trial::TrialRead& read = trial.reads[step - 1];
    const bool is_writer_idle =
        std::all_of(progress.calls.begin(), &call, [&](const PendingOperation& earlier) {
          return earlier.op.process != writer || earlier.op.is_ok();
        });
    call.op = {.key = key,
               .process = static_cast<std::uint32_t>(
                   read.is_by_writer && is_writer_idle ? writer : writer + step),
               .node = read.node,
               .level = trial.levels.read};
  }
  ++in_flight_count_;
  connections_.send_operation(call);
  progress.timeout_timer =
      fault_injector_.schedule_task(step_timeout_, [this, key] { send_next_operation(key); });
}

void TrialRunner::on_operation_complete(const PendingOperation& call) {
  --in_flight_count_;
  if (call.op.is_final) return;
  const Key key = call.op.key;
  TrialProgress& progress = get_progress(key);
  if (progress.timeout_timer == 0 || &call != &progress.calls.at(progress.sent_count - 1)) return;
  fault_injector_.get_loop().cancel_timer(std::exchange(progress.timeout_timer, 0));
  if (progress.sent_count > 1 || trials_[key].read_delay == 0s) {
    send_next_operation(key);
  } else {
    fault_injector_.schedule_task(trials_[key].read_delay,
                                  [this, key] { send_next_operation(key); });
  }
}

void TrialRunner::run_final_reads() {
  const NodeIds nodes = fault_injector_.get_members();
  progress_.clear();
  for (Key key = 0; key < trials_.size(); ++key) {
    if (trials_[key].phase == TrialPhase::warming_up) continue;
    fault_injector_.get_loop().run_until(
        [this] { return in_flight_count_ < max_concurrent_final_reads; });
    PendingOperation& call = progress_.emplace_back().calls[0];
    call.op = {.key = key,
               .process = static_cast<std::uint32_t>(key * max_step_count + 1),
               .node = nodes[key % nodes.size()],
               .level = ConsistencyLevel::all,
               .is_final = true};
    ++in_flight_count_;
    connections_.send_operation(call);
  }
  fault_injector_.get_loop().run_until([this] { return in_flight_count_ == 0; });
}

}  // namespace faultline
