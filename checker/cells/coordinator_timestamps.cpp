#include "checker/cells/coordinator_timestamps.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

#include "checker/rows/request.h"

namespace faultline {

Timestamp CoordinatorTimestamps::find_upper_bound(const Operation& write) {
  if (!is_collected_) {
    collect_samples();
    is_collected_ = true;
  }
  if (write.node >= samples_.size()) return INT64_MAX;
  const std::vector<TimestampSample>& samples = samples_[write.node];
  const auto next =
      std::ranges::upper_bound(samples, write.completion_time, {}, &TimestampSample::invoked);
  return next == samples.end() ? INT64_MAX : next->timestamp;
}

void CoordinatorTimestamps::collect_samples() {
  const auto add_sample = [&](NodeId node, TimestampSample sample) {
    samples_.resize(std::max<std::size_t>(samples_.size(), node + 1));
    samples_[node].push_back(sample);
  };
  // Written values are unique. Each write leaves the map once a read has shown its WRITETIME.
  absl::flat_hash_map<std::int64_t, const Operation*> unread_writes;
  const auto record_observed_timestamp = [&](std::int64_t value, Timestamp timestamp) {
    if (timestamp == no_value) return;
    if (const auto entry = unread_writes.extract(value)) {
      add_sample(entry.mapped()->node, {entry.mapped()->invocation_time, timestamp});
    }
  };
  bool has_rows = false;
  for (const Operation& op : history_.operations) {
    if (op.function == OperationFunction::write && op.is_ok() && op.timestamp == no_value) {
      const RowRequest request = RowRequest::parse_items(history_.get_arguments(op));
      has_rows |= request.a != no_value;
      unread_writes[request.a != no_value ? request.a : op.value] = &op;
    } else if (op.is_read() && op.is_ok()) {
      record_observed_timestamp(op.value, op.timestamp);
      if (!has_rows) continue;
      for (const Row& row : parse_rows(history_.get_results(op)))
        record_observed_timestamp(row.a, row.a_time);
    }
  }
  for (const NemesisOperation& action : history_.actions) {
    if (action.name != action::start && action.name != action::replace) continue;
    for (const NodeId node : action.nodes) add_sample(node, {action.start_time, INT64_MAX});
  }
  for (std::vector<TimestampSample>& samples : samples_)
    std::ranges::sort(samples, {}, &TimestampSample::invoked);
}

}  // namespace faultline
