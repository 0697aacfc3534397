#include "cluster/convergence.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "base/contains.h"
#include "cluster/replay_waiter.h"
#include "runtime/async.h"
#include "runtime/wait.h"
#include "topology/layout.h"

namespace faultline {
namespace {

constexpr Duration initial_poll_interval = 10ms;
constexpr Duration max_poll_interval = 250ms;

// The view that each running node reports.
using NodeViews = std::map<NodeId, NodeView>;
// Returns a description of what has not converged yet, or nullopt.
using ConvergenceCheck = std::function<std::optional<std::string>(const NodeViews&)>;

void check_node_views(Target& target, const NodeIds& ignored, const ConvergenceCheck& check,
                      const StatusCallback& done, const RetryCallback& retry) {
  const auto views = std::make_shared<NodeViews>();
  const auto read_view = [&](NodeId node, const StatusCallback& on_node_done) {
    if (!target.is_running(node) || contains(ignored, node)) return on_node_done({});
    target.get_node_view(node, [views, node, on_node_done](std::optional<NodeView> view) {
      if (!view)
        return on_node_done(Status::make_failure(format_node_name(node) + " does not respond"));
      (*views)[node] = std::move(*view);
      on_node_done({});
    });
  };
  const auto check_views = [=](const Status& status) {
    if (!status.is_ok()) return retry(status.get_message());
    if (const std::optional<std::string> error = check(*views)) return retry(*error);
    done({});
  };
  for_each_concurrently(target.get_loop(), list_all_nodes(target.get_layout()), read_view,
                        check_views);
}

// Polls the views of the running nodes, except `ignored`, until `check` returns nullopt.
void poll_node_views(Target& target, Duration timeout, const NodeIds& ignored,
                     ConvergenceCheck check, StatusCallback done) {
  PollAttempt attempt = [&target, ignored, check = std::move(check)](
                            const StatusCallback& on_complete, const RetryCallback& retry) {
    check_node_views(target, ignored, check, on_complete, retry);
  };
  poll_until(target.get_loop(), initial_poll_interval, timeout, std::move(attempt), std::move(done),
             max_poll_interval);
}

// Returns the running nodes whose heartbeats can reach `receiver`, directly or indirectly.
NodeIds find_gossip_sources(NodeId receiver, const NodeViews& views,
                            const std::vector<LinkRule>& rules) {
  NodeIds reachable{receiver};
  for (std::size_t index = 0; index < reachable.size(); ++index) {
    for (const auto& [sender, view] : views) {
      if (!contains(reachable, sender) && is_gossip_allowed(rules, sender, reachable[index])) {
        reachable.push_back(sender);
      }
    }
  }
  return reachable;
}

std::optional<std::string> check_liveness_views(const NodeViews& views,
                                                const std::vector<LinkRule>& rules) {
  for (const auto& [node, view] : views) {
    const NodeIds reachable = find_gossip_sources(node, views, rules);
    for (const NodeId peer : view.live_nodes) {
      if (!contains(reachable, peer))
        return format_node_name(node) + " still sees " + format_node_name(peer) + " as up";
    }
    if (!view.is_serving) return format_node_name(node) + " does not serve clients";
    for (const auto& [peer, peer_view] : views) {
      const bool is_connected =
          is_gossip_allowed(rules, node, peer) && is_gossip_allowed(rules, peer, node);
      if (peer != node && is_connected && !contains(view.live_nodes, peer)) {
        return format_node_name(node) + " still sees " + format_node_name(peer) + " as down";
      }
    }
  }
  return std::nullopt;
}

std::optional<std::string> check_schema_agreement(const NodeViews& views) {
  for (const auto& [node, view] : views) {
    const auto& [first, first_view] = *views.begin();
    if (view.schema_version != first_view.schema_version) {
      return format_node_name(first) + " and " + format_node_name(node) +
             " still have different schemas";
    }
  }
  return std::nullopt;
}

std::optional<std::string> check_ring_views(const NodeViews& views, const Layout& layout) {
  for (const auto& [node, view] : views) {
    for (const NodeId peer : list_all_nodes(layout)) {
      if (contains(view.moving_nodes, peer) ||
          contains(view.ring_nodes, peer) == layout[peer].tokens.empty()) {
        return format_node_name(node) + " has an outdated ring state for " + format_node_name(peer);
      }
    }
  }
  return std::nullopt;
}

std::optional<std::string> check_replay_backlog(const NodeViews& views) {
  for (const auto& [node, view] : views) {
    if (view.has_pending_hints) return format_node_name(node) + " still holds hints";
    if (view.has_pending_batches) return format_node_name(node) + " still holds batches to replay";
  }
  return std::nullopt;
}

}  // namespace

bool is_gossip_allowed(const std::vector<LinkRule>& rules, NodeId from, NodeId to) {
  return std::ranges::none_of(rules, [&](const LinkRule& rule) {
    return rule.loss_percent == 100 && contains(rule.from, from) && contains(rule.to, to) &&
           (rule.kinds.empty() || contains(rule.kinds, internode::MessageKind::gossip));
  });
}

void wait_for_gossip_convergence(Target& target, const std::vector<LinkRule>& rules,
                                 Duration timeout, StatusCallback done, const NodeIds& paused) {
  poll_node_views(
      target, timeout, paused,
      [rules](const NodeViews& views) { return check_liveness_views(views, rules); },
      std::move(done));
}

void wait_for_schema_agreement(Target& target, Duration timeout, StatusCallback done,
                               const NodeIds& partitioned_nodes) {
  poll_node_views(target, timeout, partitioned_nodes, check_schema_agreement, std::move(done));
}

void wait_for_ring_convergence(Target& target, Duration timeout, StatusCallback done,
                               const NodeIds& partitioned_nodes) {
  poll_node_views(
      target, timeout, partitioned_nodes,
      [&target](const NodeViews& views) { return check_ring_views(views, target.get_layout()); },
      std::move(done));
}

void wait_for_pending_replay(Target& target, Duration timeout, StatusCallback done) {
  if (ReplayWaiter* const waiter = target.get_replay_waiter()) {
    return waiter->wait_for_replay(timeout, std::move(done));
  }
  poll_node_views(target, timeout, {}, check_replay_backlog, std::move(done));
}

}  // namespace faultline
