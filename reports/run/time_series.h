#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "history/history.h"

namespace faultline {

// A run's operations in at most about 1,200 equal time buckets, by invocation time. Final reads are
// excluded, because their burst would dominate the scale.
struct TimeSeries {
  using CountSeries = std::vector<std::uint32_t>;
  using ValueSeries = std::vector<std::optional<std::int64_t>>;

  Time start{};
  Duration step{};
  CountSeries ok;
  CountSeries fail;
  CountSeries info;
  // The latency of successful operations, in microseconds.
  ValueSeries median;
  ValueSeries p99;
  ValueSeries max_latency;
  // For each node, the percentage of its requests that succeeded. One that did not succeed counts
  // for as long as its client waited.
  std::vector<ValueSeries> availability;
  // For each node, the offset of its clock or its clients' in microseconds: the greatest within
  // the bucket. Empty if no clock was set.
  std::vector<ValueSeries> clock_offsets;
};

// The history must begin with an operation that is not a final read.
TimeSeries compute_time_series(const History& history);

}  // namespace faultline
