#include "history/history_builder.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/errors.h"

namespace faultline {
namespace {

// A run allocates keys in order, at most this far ahead of its event count. Checkers allocate
// tables indexed by key, so a larger key is rejected.
constexpr std::uint64_t max_unused_key_count = 1'000'000;

}  // namespace

void HistoryBuilder::record_metadata(const TestMetadata& setup) {
  history_.setup = setup;
  node_count_ = setup.layout.size();
  allocate_event_index(0s);
}

void HistoryBuilder::record_invocation(PendingOperation& call) {
  Operation*& pending = get_pending_operation(call.op.process);
  if (pending != nullptr) {
    throw InputError(fmt::format("process {} invokes an operation while operation {} is pending",
                                 call.op.process, pending->index));
  }
  if (call.op.key > next_index_ + max_unused_key_count) {
    throw InputError(fmt::format("key {} exceeds the maximum {} at event index {}", call.op.key,
                                 next_index_ + max_unused_key_count, next_index_));
  }
  require_node(call.op.node);
  call.op.index = allocate_event_index(call.op.invocation_time);
  pending = &history_.operations.emplace_back(call.op);
  pending->arguments = store_value(call.arguments);
  history_.key_count = std::max(history_.key_count, call.op.key + 1);
}

void HistoryBuilder::record_completion(PendingOperation& call) {
  Operation* op = std::exchange(get_pending_operation(call.op.process), nullptr);
  if (op == nullptr || op->key != call.op.key || op->function != call.op.function) {
    throw InputError(
        fmt::format("process {} completes an operation that it has not invoked", call.op.process));
  }
  op->end_index = call.op.end_index = allocate_event_index(call.op.completion_time);
  op->completion_time = call.op.completion_time;
  op->outcome = call.op.outcome;
  op->fallback_count = call.op.fallback_count;
  op->error = store_value(call.error);
  if (op->function == OperationFunction::cas) op->value = call.op.value;
  if (op->is_read()) {
    op->results = store_value(call.results);
    op->value = call.op.value;
    op->timestamp = call.op.timestamp;
  }
}

void HistoryBuilder::record_action_start(NemesisOperation& action) {
  node_count_ = std::max(node_count_, action.layout.size());
  for (const NodeId node : action.nodes) require_node(node);
  action.index = allocate_event_index(action.start_time);
  history_.actions.push_back(action);
}

void HistoryBuilder::record_action_end(const NemesisOperation& action) {
  const auto found =
      std::ranges::lower_bound(history_.actions, action.index, {}, &NemesisOperation::index);
  if (found == history_.actions.end() || found->index != action.index) {
    throw InputError(fmt::format("no nemesis operation started at index {}", action.index));
  }
  allocate_event_index(action.end_time);
  found->end_time = action.end_time;
  found->succeeded = action.succeeded;
  found->error = action.error;
  found->layout = action.layout;
  node_count_ = std::max(node_count_, action.layout.size());
}

void HistoryBuilder::skip_to_index(std::uint64_t index) {
  if (index < next_index_) throw InputError(fmt::format("index {} is out of order", index));
  next_index_ = static_cast<Index>(std::min<std::uint64_t>(index, no_index));
}

Index HistoryBuilder::allocate_event_index(Time time) {
  if (next_index_ == no_index) throw InputError("a history holds at most 4 billion events");
  history_.end_time = std::max(history_.end_time, time);
  return next_index_++;
}

Operation*& HistoryBuilder::get_pending_operation(std::uint32_t process) {
  return pending_operations_[process];
}

std::uint32_t HistoryBuilder::store_value(const std::vector<std::int64_t>& list) {
  if (list.empty()) return 0;
  std::vector<std::int64_t>& lists = history_.lists;
  if (lists.size() >= no_index) throw InputError("a history holds at most 4 billion list items");
  const auto offset = static_cast<std::uint32_t>(lists.size());
  lists.push_back(static_cast<std::int64_t>(list.size()));
  lists.insert(lists.end(), list.begin(), list.end());
  return offset;
}

std::uint8_t HistoryBuilder::store_value(std::string_view error) {
  std::vector<std::string>& errors = history_.errors;
  const auto offset = static_cast<std::size_t>(std::ranges::find(errors, error) - errors.begin());
  if (offset > UINT8_MAX) throw InputError("a history holds at most 255 kinds of error");
  if (offset == errors.size()) errors.emplace_back(error);
  return static_cast<std::uint8_t>(offset);
}

void HistoryBuilder::require_node(NodeId node) const {
  if (node >= node_count_)
    throw InputError(fmt::format("there is no node {}", format_node_name(node)));
}

}  // namespace faultline
