#include "topology/quorum.h"

#include <algorithm>
#include <map>

#include "base/contains.h"

namespace faultline {
namespace {

// Returns the response count of a non-serial `level`, without pending replicas.
int get_required_count(ConsistencyLevel level, std::string_view dc,
                       const Replication& replication) {
  switch (level) {
    case ConsistencyLevel::two:
      return 2;
    case ConsistencyLevel::three:
      return 3;
    case ConsistencyLevel::all:
      return replication.get_total_factor();
    case ConsistencyLevel::local_quorum:
      if (replication.strategy == ReplicationStrategy::network_topology)
        return compute_majority(replication.get_dc_factor(dc));
      [[fallthrough]];
    case ConsistencyLevel::quorum:
    case ConsistencyLevel::each_quorum:
      return compute_majority(replication.get_total_factor());
    default:
      return 1;
  }
}

ReplicaQuota make_quota(ConsistencyLevel level, std::string_view dc, const Layout& layout,
                        const Replication& replication, std::span<const NodeId> replicas,
                        std::span<const NodeId> pending) {
  ReplicaQuota quota;
  quota.nodes.reserve(replicas.size() + pending.size());
  const auto add_nodes = [&](std::span<const NodeId> nodes) {
    int added_count = 0;
    for (const NodeId node : nodes) {
      if (is_local(level) && layout[node].dc != dc) continue;
      quota.nodes.push_back(node);
      ++added_count;
    }
    return added_count;
  };
  add_nodes(replicas);
  const int pending_count = add_nodes(pending);
  if (is_serial(level)) {
    quota.required_count = compute_majority(quota.nodes.size());
  } else if (level != ConsistencyLevel::any) {
    quota.required_count = get_required_count(level, dc, replication) + pending_count;
  }
  return quota;
}

// Bipartite matching by augmenting paths: assigns each node to at most one quota.
class QuotaMatching {
 public:
  explicit QuotaMatching(std::span<const NodeId> ignored) : ignored_(ignored) {}

  bool assign_node(const ReplicaQuota& quota) {
    visited_.clear();
    return find_augmenting_path(quota);
  }

 private:
  bool find_augmenting_path(const ReplicaQuota& quota) {
    visited_.push_back(&quota);
    for (const NodeId node : quota.nodes) {
      if (contains(ignored_, node)) continue;
      const ReplicaQuota*& assigned_quota = assignments_[node];
      if (assigned_quota == nullptr ||
          (!contains(visited_, assigned_quota) && find_augmenting_path(*assigned_quota))) {
        assigned_quota = &quota;
        return true;
      }
    }
    return false;
  }

  std::span<const NodeId> ignored_;
  std::map<NodeId, const ReplicaQuota*> assignments_;
  std::vector<const ReplicaQuota*> visited_;
};

int count_quota_nodes(const ReplicaQuota& quota, std::span<const NodeId> nodes) {
  return static_cast<int>(
      std::ranges::count_if(quota.nodes, [&](NodeId node) { return contains(nodes, node); }));
}

}  // namespace

ReplicaRequirement make_requirement(ConsistencyLevel level, std::string_view coordinator_dc,
                                    const Layout& layout, const Replication& replication,
                                    std::span<const NodeId> replicas,
                                    std::span<const NodeId> pending) {
  ReplicaRequirement quotas;
  if (level != ConsistencyLevel::each_quorum ||
      replication.strategy != ReplicationStrategy::network_topology) {
    quotas.push_back(make_quota(level, coordinator_dc, layout, replication, replicas, pending));
    return quotas;
  }
  quotas.reserve(replication.per_dc.size());
  for (const auto& [dc, factor] : replication.per_dc) {
    if (factor == 0) continue;
    quotas.push_back(
        make_quota(ConsistencyLevel::local_quorum, dc, layout, replication, replicas, pending));
  }
  return quotas;
}

int get_block_for(const ReplicaRequirement& requirement) {
  int sum = 0;
  for (const ReplicaQuota& quota : requirement) sum += quota.required_count;
  return sum;
}

bool is_requirement_met(const ReplicaRequirement& requirement, std::span<const NodeId> responders) {
  return std::ranges::all_of(requirement, [&](const ReplicaQuota& quota) {
    return count_quota_nodes(quota, responders) >= quota.required_count;
  });
}

// Each required response that the matching cannot assign to a distinct node must come from a node
// that both requirements use.
int compute_min_overlap(const ReplicaRequirement& a, const ReplicaRequirement& b,
                        std::span<const NodeId> ignored) {
  ReplicaRequirement quotas = a;  // copied, because `a` and `b` may be the same object
  quotas.insert(quotas.end(), b.begin(), b.end());
  QuotaMatching matching(ignored);
  int shared_count = 0;
  for (const ReplicaQuota& quota : quotas) {
    int missing_count = quota.required_count - count_quota_nodes(quota, ignored);
    while (missing_count > 0 && matching.assign_node(quota)) --missing_count;
    shared_count += std::max(missing_count, 0);
  }
  return shared_count;
}

}  // namespace faultline
