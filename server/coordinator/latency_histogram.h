#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/time.h"

namespace faultline::server {

// A table's recent read latencies, with exponential decay and four buckets per power of two.
class LatencyHistogram {
 public:
  void record_latency(Duration latency);
  // Returns the upper bound of the bucket that contains `percent`, recomputed at most once per
  // `period`. Returns nullopt until a computation has had a sample.
  std::optional<Duration> get_percentile(double percent, Time now, Duration period);

 private:
  std::array<std::uint64_t, 160> counts_{};
  std::optional<Duration> cached_percentile_;
  Time next_update_{};
  Time next_decay_{};
};

}  // namespace faultline::server
