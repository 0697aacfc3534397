#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "server/context.h"

namespace faultline::server {

// Routes reads away from replicas with high recent read latency.
class DynamicSnitch {
 public:
  explicit DynamicSnitch(const ServerContext& context) : context_(context) {}

  void record_latency(NodeId node, Duration latency);
  // Keeps the order of `nodes` unless a score exceeds the sorted order's by the badness threshold.
  void sort_by_latency(NodeIds& nodes);

 private:
  // In integer milliseconds, as in Cassandra.
  struct LatencySamples {
    std::array<std::int64_t, 15> latest{};
    std::size_t count = 0;
    std::int64_t median = 0;
  };

  void update_scores(Time now);
  std::int64_t get_score(NodeId node) const;

  const ServerContext& context_;
  std::vector<LatencySamples> latencies_;
  Time next_update_{};
  Time next_reset_{};
};

}  // namespace faultline::server
