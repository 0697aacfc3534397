#pragma once

#include <filesystem>
#include <fstream>
#include <string>

#include "history/history_recorder.h"

namespace faultline {

// Streams events to history.jsonl, in constant memory. Throws HarnessError if it cannot write.
class HistoryWriter final : public HistoryRecorder {
 public:
  explicit HistoryWriter(std::filesystem::path path);

  void record_metadata(const TestMetadata& setup) override;
  void record_invocation(PendingOperation& call) override;
  void record_completion(PendingOperation& call) override;
  void record_action_start(NemesisOperation& action) override;
  void record_action_end(const NemesisOperation& action) override;
  void flush_output() override;

 private:
  void write_event(const PendingOperation& call, bool has_ended);

  std::filesystem::path path_;
  std::ofstream file_;
  std::string buffer_;
  Index next_index_ = 0;
};

}  // namespace faultline
