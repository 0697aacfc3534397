#include "checker/evidence/split_cover.h"

#include <algorithm>
#include <array>

namespace faultline {
namespace {

// Assigns nodes to the write that they lack, as a bipartite matching. The capacity of a quota is
// its node count minus `needed`.
class AbsenceMatching {
 public:
  AbsenceMatching(const WriteHolders& first, const WriteHolders& second)
      : holders_{&first, &second} {
    for (const WriteHolders* holders : holders_) {
      for (const ReplicaQuota& quota : holders->quotas) groups_.push_back({&quota});
    }
  }

  // Whether `node` can lack a write at no cost to any quota.
  bool is_free(NodeId node) const {
    return std::ranges::any_of(holders_, [&](const WriteHolders* holders) {
      return contains(holders->lost, node) ||
             std::ranges::none_of(holders->quotas, [&](const ReplicaQuota& quota) {
               return contains(quota.nodes, node);
             });
    });
  }

  bool assign_node(NodeId node) {
    for (QuotaGroup& group : groups_) group.is_visited = false;
    return find_augmenting_path(node);
  }

 private:
  struct QuotaGroup {
    const ReplicaQuota* quota;
    NodeIds absent;
    bool is_visited = false;
  };

  bool find_augmenting_path(NodeId node) {
    for (QuotaGroup& group : groups_) {
      if (group.is_visited || !contains(group.quota->nodes, node)) continue;
      group.is_visited = true;
      if (std::ssize(group.absent) < std::ssize(group.quota->nodes) - group.quota->required_count) {
        group.absent.push_back(node);
        return true;
      }
      for (NodeId& other : group.absent) {
        if (!find_augmenting_path(other)) continue;
        other = node;
        return true;
      }
    }
    return false;
  }

  std::array<const WriteHolders*, 2> holders_;
  std::vector<QuotaGroup> groups_;
};

bool can_cover_requirement(const ReplicaRequirement& read_requirement, const WriteHolders& first,
                           const WriteHolders& second) {
  AbsenceMatching matching(first, second);
  return std::ranges::all_of(read_requirement, [&](const ReplicaQuota& quota) {
    auto missing_count =
        quota.required_count -
        std::ranges::count_if(quota.nodes, [&](NodeId node) { return matching.is_free(node); });
    for (const NodeId node : quota.nodes) {
      if (missing_count > 0 && !matching.is_free(node) && matching.assign_node(node))
        --missing_count;
    }
    return missing_count <= 0;
  });
}

}  // namespace

bool can_cover(std::span<const ReplicaRequirement> read_requirement,
               std::span<const WriteHolders> first, std::span<const WriteHolders> second) {
  for (const ReplicaRequirement& quotas : read_requirement) {
    for (const WriteHolders& one : first) {
      for (const WriteHolders& other : second) {
        if (can_cover_requirement(quotas, one, other)) return true;
      }
    }
  }
  return false;
}

}  // namespace faultline
