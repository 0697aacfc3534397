#include "server/ring/dynamic_snitch.h"

#include <algorithm>

namespace faultline::server {
namespace {

constexpr Duration update_period = 100ms;
// Scores are reset at this period, so that a slow node receives reads again.
constexpr Duration reset_period = 10min;

}  // namespace

void DynamicSnitch::record_latency(NodeId node, Duration latency) {
  if (node >= latencies_.size()) latencies_.resize(node + 1);
  LatencySamples& window = latencies_[node];
  window.latest[window.count++ % window.latest.size()] = latency / 1ms;
}

void DynamicSnitch::sort_by_latency(NodeIds& nodes) {
  if (!context_.settings.dynamic_snitch) return;
  if (const Time now = context_.host.get_time(); now >= next_update_) update_scores(now);
  const auto get_node_score = [this](NodeId node) { return get_score(node); };
  if (std::ranges::is_sorted(nodes, {}, get_node_score)) return;

  NodeIds fastest_first = nodes;
  std::ranges::stable_sort(fastest_first, {}, get_node_score);
  const double tolerance = 1 + context_.settings.dynamic_snitch_badness_threshold;
  const auto is_within_tolerance = [&](NodeId current, NodeId best) {
    return static_cast<double>(get_score(current)) <=
           tolerance * static_cast<double>(get_score(best));
  };
  if (!std::ranges::equal(nodes, fastest_first, is_within_tolerance))
    nodes = std::move(fastest_first);
}

void DynamicSnitch::update_scores(Time now) {
  next_update_ = now + update_period;
  if (now >= next_reset_) {
    next_reset_ = now + reset_period;
    latencies_.clear();
  }
  for (LatencySamples& window : latencies_) {
    auto samples = window.latest;
    const std::size_t count = std::min(window.count, samples.size());
    std::nth_element(samples.begin(), samples.begin() + count / 2, samples.begin() + count);
    window.median = samples[count / 2];
  }
}

std::int64_t DynamicSnitch::get_score(NodeId node) const {
  return node < latencies_.size() ? latencies_[node].median : 0;
}

}  // namespace faultline::server
