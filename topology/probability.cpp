#include "topology/probability.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/contains.h"

namespace faultline {
namespace {

double count_combinations(std::ptrdiff_t total, std::ptrdiff_t count) {
  if (count > total) return 0;
  double combination_count = 1;
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    combination_count =
        combination_count * static_cast<double>(total - i) / static_cast<double>(i + 1);
  }
  return combination_count;
}

int count_common_nodes(const ReplicaQuota& a, const ReplicaQuota& b) {
  return static_cast<int>(
      std::ranges::count_if(a.nodes, [&](NodeId node) { return contains(b.nodes, node); }));
}

// Splits `read` into groups, from each of which a read selects `required_count` nodes at random.
ReplicaRequirement split_read_groups(const ReplicaRequirement& read,
                                     std::span<const NodeId> nearby_nodes) {
  ReplicaRequirement groups;
  for (const ReplicaQuota& quota : read) {
    ReplicaQuota nearby;
    ReplicaQuota remote;
    for (const NodeId node : quota.nodes) {
      ReplicaQuota& group = contains(nearby_nodes, node) ? nearby : remote;
      group.nodes.push_back(node);
    }
    nearby.required_count = std::min(quota.required_count, static_cast<int>(nearby.nodes.size()));
    remote.required_count = quota.required_count - nearby.required_count;
    groups.insert(groups.end(), {nearby, remote});
  }
  return groups;
}

double compute_miss_probability(const ReplicaQuota& group, int holder_count) {
  const auto size = std::ssize(group.nodes);
  if (group.required_count > size) return 0;
  return count_combinations(size - holder_count, group.required_count) /
         count_combinations(size, group.required_count);
}

// For a write that any `required_count` of its nodes may acknowledge. `max_probabilities[k]` is for
// k acknowledging replicas in the groups so far, starting with the replicas that the read never
// contacts.
double compute_max_miss_probability(const ReplicaQuota& write, const ReplicaRequirement& groups) {
  auto unread_count = std::ssize(write.nodes);
  for (const ReplicaQuota& group : groups) unread_count -= count_common_nodes(write, group);
  std::vector<double> max_probabilities(write.required_count + 1);
  std::fill_n(max_probabilities.begin(), std::min(unread_count + 1, std::ssize(max_probabilities)),
              1);
  for (const ReplicaQuota& group : groups) {
    const int capacity = count_common_nodes(write, group);
    for (int total = write.required_count; total >= 0; --total) {
      for (int group_holder_count = 1; group_holder_count <= std::min(capacity, total);
           ++group_holder_count) {
        max_probabilities[total] = std::max(
            max_probabilities[total], max_probabilities[total - group_holder_count] *
                                          compute_miss_probability(group, group_holder_count));
      }
    }
  }
  return max_probabilities.back();
}

}  // namespace

double compute_availability(const ReplicaRequirement& requirement, double down_probability) {
  double met_probability = 1;
  for (const ReplicaQuota& quota : requirement) {
    const auto size = std::ssize(quota.nodes);
    if (quota.required_count > size) return 0;
    double unmet_probability = 0;
    for (int up_count = 0; up_count < quota.required_count; ++up_count) {
      unmet_probability += count_combinations(size, up_count) *
                           std::pow(1 - down_probability, up_count) *
                           std::pow(down_probability, size - up_count);
    }
    met_probability *= std::max(0.0, 1 - unmet_probability);
  }
  return met_probability;
}

double compute_slow_read_probability(const ReplicaRequirement& requirement,
                                     double slow_probability) {
  return 1 - std::pow(1 - slow_probability, get_block_for(requirement));
}

int count_tolerated_failures(const ReplicaRequirement& requirement) {
  int min_tolerated = std::numeric_limits<int>::max();
  for (const ReplicaQuota& quota : requirement) {
    min_tolerated =
        std::min(min_tolerated, static_cast<int>(quota.nodes.size()) - quota.required_count);
  }
  return min_tolerated;
}

double compute_max_stale_probability(const ReplicaRequirement& write,
                                     const ReplicaRequirement& read,
                                     std::span<const NodeId> nearby_nodes) {
  const ReplicaRequirement groups = split_read_groups(read, nearby_nodes);
  if (write.size() == 1) return compute_max_miss_probability(write.front(), groups);
  // Each quota of `write` is a datacenter here, and no group contains only part of one.
  double probability = 1;
  for (const ReplicaQuota& group : groups) {
    int holder_count = 0;
    for (const ReplicaQuota& quota : write)
      holder_count += std::min(quota.required_count, count_common_nodes(quota, group));
    probability *= compute_miss_probability(group, holder_count);
  }
  return probability;
}

}  // namespace faultline
