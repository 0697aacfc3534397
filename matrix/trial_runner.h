#pragma once

#include <array>
#include <deque>
#include <vector>

#include "matrix/consistency_requirements.h"
#include "runner/cql_operation_sender.h"

namespace faultline {

enum class TrialPhase : std::uint8_t { warming_up, healthy, partitioned, outage };

// One write to a unique key, followed by a few sequential reads of that key.
struct Trial {
  struct TrialRead {
    NodeId node = 0;
    bool is_by_writer = false;  // in the writer's session, with any coordinator
  };

  LevelPair levels;
  TrialPhase phase = TrialPhase::healthy;
  std::size_t group = 0;  // its cell or, in an outage, the Scope
  NodeId writer = 0;
  Duration read_delay{};  // from the write's end to the first read
  std::vector<TrialRead> reads;
};

// Runs trials concurrently. A trial's key is its index among all trials run.
class TrialRunner {
 public:
  TrialRunner(const TestConfig& test, FaultInjector& fault_injector, HistoryRecorder& recorder,
              Timestamp epoch);

  // Starts a trial every `interval`, and runs the event loop until all operations have completed.
  void run_trials(const std::vector<Trial>& trials, Duration interval);
  // A final read at ALL of each healthy or partitioned trial's key.
  void run_final_reads();

  std::vector<Trial> take_trials() { return std::move(trials_); }

 private:
  static constexpr std::size_t max_step_count = 4;
  struct TrialProgress {
    std::array<PendingOperation, max_step_count> calls;
    std::size_t sent_count = 0;
    TimerId timeout_timer = 0;  // nonzero while the latest operation is pending
  };

  void start_next_trial(Duration interval);
  void send_next_operation(Key key);
  void on_operation_complete(const PendingOperation& call);
  TrialProgress& get_progress(Key key) { return progress_[key - first_key_]; }

  FaultInjector& fault_injector_;
  Duration step_timeout_;
  std::vector<Trial> trials_;
  Key first_key_ = 0;
  std::deque<TrialProgress> progress_;  // of the trials from `first_key_` on
  std::size_t active_trial_count_ = 0;  // trials with unsent or pending operations
  std::size_t in_flight_count_ = 0;
  CqlOperationSender connections_;
};

}  // namespace faultline
