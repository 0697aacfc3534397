#include "server/gossip/failure_detector.h"

#include <numbers>
#include <utility>

namespace faultline::server {
namespace {

constexpr std::size_t window_size = 1000;
// Also the first sample. Longer intervals are outages, and must not raise the mean.
constexpr Duration max_interval = 2s;
constexpr Duration max_local_pause = 5s;

}  // namespace

void FailureDetector::record_heartbeat(NodeId peer, Time now) {
  if (peer >= arrivals_.size()) arrivals_.resize(peer + 1);
  ArrivalWindow& window = arrivals_[peer];
  const Duration interval = window.last ? now - *window.last : max_interval;
  window.last = now;
  if (interval > max_interval) return;
  window.sum += interval;
  if (window.intervals.size() < window_size) {
    window.intervals.push_back(interval);
    return;
  }
  window.sum -= std::exchange(window.intervals[window.oldest_index], interval);
  window.oldest_index = (window.oldest_index + 1) % window_size;
}

void FailureDetector::reset_last_arrival(NodeId peer, Time now) {
  if (peer >= arrivals_.size() || !arrivals_[peer].last) record_heartbeat(peer, now);
  arrivals_[peer].last = now;
}

void FailureDetector::remove_peer(NodeId peer) {
  if (peer < arrivals_.size()) arrivals_[peer] = {};
}

bool FailureDetector::begin_round(Time now) {
  const Duration round_interval = now - last_round_;
  last_round_ = now;
  if (round_interval > max_local_pause) {
    suspended_until_ = now + max_local_pause;
  }
  return now >= suspended_until_;
}

bool FailureDetector::is_suspected(NodeId peer, Time now) const {
  if (peer >= arrivals_.size() || !arrivals_[peer].last) return false;
  const ArrivalWindow& window = arrivals_[peer];
  const double mean = to_seconds(window.sum) / static_cast<double>(window.intervals.size());
  return to_seconds(now - *window.last) / mean * std::numbers::log10e > threshold_;
}

}  // namespace faultline::server
