#pragma once

#include "history/nemesis_operation.h"
#include "history/operation.h"
#include "history/test_metadata.h"

namespace faultline {

// Receives a run's events in the order they occur, and assigns each the next index.
class HistoryRecorder {
 public:
  virtual ~HistoryRecorder() = default;

  // Must be the first event.
  virtual void record_metadata(const TestMetadata& setup) = 0;
  virtual void record_invocation(PendingOperation& call) = 0;
  virtual void record_completion(PendingOperation& call) = 0;
  virtual void record_action_start(NemesisOperation& action) = 0;
  virtual void record_action_end(const NemesisOperation& action) = 0;
  // Writes buffered events to the operating system, so that they survive a crash of this process.
  virtual void flush_output() {}
};

}  // namespace faultline
