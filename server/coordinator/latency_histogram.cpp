#include "server/coordinator/latency_histogram.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace faultline::server {
namespace {

constexpr Duration half_life = 60s;
// The weight of a new sample, large enough to remain nonzero after several halvings.
constexpr std::uint64_t initial_weight = 16;

// Four buckets per power of two, indexed by the two bits below the most significant bit.
std::size_t get_bucket_index(std::uint64_t micros) {
  const int shift = static_cast<int>(std::bit_width(micros | 4)) - 3;
  return 4 * shift + (micros >> shift);
}

Duration get_bucket_end(std::size_t bucket) {
  const std::size_t shift = std::max<std::size_t>(bucket / 4, 1) - 1;
  return std::chrono::microseconds((bucket - 4 * shift + 1) << shift);
}

}  // namespace

void LatencyHistogram::record_latency(Duration latency) {
  counts_[std::min(get_bucket_index(to_micros(latency)), counts_.size() - 1)] += initial_weight;
}

std::optional<Duration> LatencyHistogram::get_percentile(double percent, Time now,
                                                         Duration period) {
  if (now < next_update_) return cached_percentile_;
  next_update_ = now + period;
  const std::uint64_t total = std::reduce(counts_.begin(), counts_.end());
  std::uint64_t cumulative_count = 0;
  for (std::size_t bucket = 0; bucket < counts_.size() && total > 0; ++bucket) {
    cumulative_count += counts_[bucket];
    if (static_cast<double>(cumulative_count) * 100 < static_cast<double>(total) * percent)
      continue;
    cached_percentile_ = get_bucket_end(bucket);
    break;
  }
  if (now >= next_decay_) {
    next_decay_ = now + half_life;
    for (std::uint64_t& count : counts_) count /= 2;
  }
  return cached_percentile_;
}

}  // namespace faultline::server
