#include "server/ring/token_metadata.h"

#include <limits>

namespace faultline::server {
namespace {

constexpr std::size_t level_count = static_cast<std::size_t>(ConsistencyLevel::node_local) + 1;

bool is_quorum(ConsistencyLevel level) {
  return level == ConsistencyLevel::quorum || level == ConsistencyLevel::local_quorum ||
         level == ConsistencyLevel::each_quorum;
}

}  // namespace

void TokenMetadata::rebuild_layout() {
  views_.clear();
  layout_.clear();
  for (NodeId node = 0; node < members_.size(); ++node) {
    layout_.push_back(members_[node].state.node_info);
    if (!members_[node].has_tokens()) layout_.back().tokens.clear();
  }
}

const Placement& TokenMetadata::get_placement(const Replication& replication) {
  return get_keyspace_placement(replication).current;
}

ReplicaPlanPtr TokenMetadata::get_read_plan(const Replication& replication, Token token,
                                            ConsistencyLevel level) {
  return get_cached_plan(get_keyspace_placement(replication), token, level);
}

ReplicaPlanPtr TokenMetadata::get_write_plan(const Replication& replication, Token token,
                                             ConsistencyLevel level) {
  KeyspacePlacement& view = get_keyspace_placement(replication);
  NodeIds pending;
  for (const Placement& future : view.futures) {
    for (const NodeId node : future.get_replicas(token)) {
      if (contains(view.current.get_replicas(token), node) || contains(pending, node)) continue;
      pending.push_back(node);
    }
  }
  if (context_.has_bug(Bug::write_skips_pending_replica)) pending.clear();
  return pending.empty() ? get_cached_plan(view, token, level)
                         : make_plan(view, token, level, pending);
}

bool TokenMetadata::has_pending_ranges(const Replication& replication) {
  const KeyspacePlacement& view = get_keyspace_placement(replication);
  for (const Placement& future : view.futures) {
    for (const Placement* placement : {&view.current, &future}) {
      for (std::size_t index = 0; index < placement->get_range_count(); ++index) {
        const Token token = placement->get_range(index).end;
        if (contains(future.get_replicas(token), self) &&
            !contains(view.current.get_replicas(token), self))
          return true;
      }
    }
  }
  return false;
}

NodeIds TokenMetadata::sort_by_proximity(std::span<const NodeId> nodes) const {
  const NodeInfo& local_info = layout_[self];
  NodeIds sorted(nodes.begin(), nodes.end());
  std::ranges::stable_sort(sorted, {}, [&](NodeId node) {
    const NodeInfo& node_info = members_[node].state.node_info;
    if (node == self) return 0;
    if (node_info.dc != local_info.dc) return 3;
    return node_info.rack == local_info.rack ? 1 : 2;
  });
  return sorted;
}

TokenMetadata::KeyspacePlacement& TokenMetadata::get_keyspace_placement(
    const Replication& replication) {
  for (const auto& view : views_) {
    if (view->replication == replication) return *view;
  }
  auto view = std::make_unique<KeyspacePlacement>(
      KeyspacePlacement{replication, Placement(layout_, replication)});
  view->plans.resize(std::max<std::size_t>(view->current.get_range_count(), 1) * level_count);

  Layout future = layout_;
  const NodeIds leaving_nodes = members_.select_nodes(&Member::is_leaving);
  for (const NodeId leaving_node : leaving_nodes) future[leaving_node].tokens.clear();
  if (!leaving_nodes.empty()) view->futures.emplace_back(future, replication);
  for (const NodeId joining_node : members_.select_nodes(&Member::is_joining)) {
    future[joining_node].tokens = members_[joining_node].state.node_info.tokens;
    view->futures.emplace_back(future, replication);
    future[joining_node].tokens.clear();
  }
  return *views_.emplace_back(std::move(view));
}

ReplicaPlanPtr TokenMetadata::get_cached_plan(KeyspacePlacement& view, Token token,
                                              ConsistencyLevel level) const {
  ReplicaPlanPtr& plan = view.plans[view.current.find_range_index(token) * level_count +
                                    static_cast<std::size_t>(level)];
  if (!plan) plan = make_plan(view, token, level, {});
  return plan;
}

ReplicaPlanPtr TokenMetadata::make_plan(const KeyspacePlacement& view, Token token,
                                        ConsistencyLevel level, const NodeIds& pending) const {
  ReplicaPlan plan{.level = level,
                   .replicas = sort_by_proximity(view.current.get_replicas(token)),
                   .pending_count = pending.size()};
  plan.requirement =
      make_requirement(level, layout_[self].dc, layout_, view.replication, plan.replicas, pending);
  plan.replicas.insert(plan.replicas.end(), pending.begin(), pending.end());
  if (context_.has_bug(Bug::quorum_off_by_one) && is_quorum(level)) {
    for (ReplicaQuota& quota : plan.requirement)
      quota.required_count = std::max(quota.required_count - 1, 1);
  }
  return std::make_shared<const ReplicaPlan>(std::move(plan));
}

std::vector<TokenSpan> to_token_spans(TokenRange range) {
  if (range.start < range.end) return {{range.start + 1, range.end}};
  std::vector<TokenSpan> spans{{.last = range.end}};
  if (range.start != std::numeric_limits<Token>::max()) spans.push_back({.first = range.start + 1});
  return spans;
}

}  // namespace faultline::server
