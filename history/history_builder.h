#pragma once

#include <unordered_map>
#include <utility>
#include <vector>

#include "history/history.h"
#include "history/history_recorder.h"

namespace faultline {

// Records into memory. Throws InputError for events that no run can have produced.
class HistoryBuilder final : public HistoryRecorder {
 public:
  void record_metadata(const TestMetadata& setup) override;
  void record_invocation(PendingOperation& call) override;
  void record_completion(PendingOperation& call) override;
  void record_action_start(NemesisOperation& action) override;
  void record_action_end(const NemesisOperation& action) override;

  // Assigns `index` to the next event, for a file whose indexes have gaps.
  void skip_to_index(std::uint64_t index);
  History take_history() { return std::move(history_); }

 private:
  Index allocate_event_index(Time time);
  Operation*& get_pending_operation(std::uint32_t process);
  std::uint32_t store_value(const std::vector<std::int64_t>& list);
  std::uint8_t store_value(std::string_view error);
  void require_node(NodeId node) const;

  History history_;
  Index next_index_ = 0;
  std::size_t node_count_ = 0;
  std::unordered_map<std::uint32_t, Operation*> pending_operations_;
};

}  // namespace faultline
