#include "scenario_engine/execution/step_executor.h"

#include <algorithm>

#include "base/contains.h"
#include "cluster/convergence.h"
#include "topology/layout.h"

namespace faultline::scenario {
namespace {

// Real nodes detect a failure in 20 s, and pull a missed schema change in about a minute.
constexpr Duration convergence_timeout = 3min;

}  // namespace

StepExecutor::StepExecutor(FaultInjector& injector, std::string keyspace, bool is_default_keyspace)
    : injector_(injector),
      target_(injector.get_target()),
      keyspace_(std::move(keyspace)),
      default_keyspace_(is_default_keyspace ? keyspace_ : "") {}

void StepExecutor::use_keyspace(std::string keyspace) { default_keyspace_ = std::move(keyspace); }

void StepExecutor::execute_step(const Step& step, const StatusCallback& done) {
  if (step.type == StepType::settle) return make_convergence_job()(done);
  FaultOperation operation = step.operation;
  if (auto* maintenance = std::get_if<MaintenanceOperation>(&operation)) {
    maintenance->keyspace = default_keyspace_.empty() ? keyspace_ : default_keyspace_;
  }
  has_missed_schema_change_ |= is_process_step(step, ProcessAction::wipe);
  const Job apply_job = [this, operation](const StatusCallback& on_applied) {
    injector_.apply_operation(operation, on_applied);
  };
  if (step.waits_for_convergence) {
    run_sequentially(target_.get_loop(), add_convergence_waits(step, apply_job), done);
  } else {
    apply_job(done);
  }
}

// Peers refuse to replace or remove a node that they still see as up, so those operations also
// wait beforehand.
Jobs StepExecutor::add_convergence_waits(const Step& step, const Job& apply_job) {
  if (find_operation<HealOperation>(step) != nullptr ||
      is_process_step(step, ProcessAction::start)) {
    return {apply_job, make_convergence_job()};
  }
  if (const auto* join = find_operation<JoinOperation>(step)) {
    return {apply_job, make_ring_wait_job(join->node), make_convergence_job(),
            make_schema_wait_job(join->node)};
  }
  if (is_process_step(step, ProcessAction::replace)) {
    const NodeId node = std::get<ProcessOperation>(step.operation).nodes.at(0);
    return {make_convergence_job(), apply_job, make_ring_wait_job(node), make_convergence_job(),
            make_schema_wait_job(node)};
  }
  if (const auto* leave = find_operation<LeaveOperation>(step)) {
    if (!leave->is_dead) return {apply_job, make_ring_wait_job(leave->node)};
    return {make_convergence_job(), apply_job, make_ring_wait_job(std::nullopt)};
  }
  return {apply_job};
}

// Returns the nodes that are unresponsive, or that cannot exchange schemas with `origin`.
NodeIds StepExecutor::find_unreachable_nodes(NodeId origin) {
  const std::vector<LinkRule> rules = injector_.get_effective_link_rules();
  NodeIds nodes = list_all_nodes(target_.get_layout());
  std::erase_if(nodes, [&](NodeId peer) {
    const auto blocks_link = [&](const LinkRule& rule) {
      const bool stops_schemas =
          rule.kinds.empty() || contains(rule.kinds, internode::MessageKind::other);
      return stops_schemas && rule.loss_percent == 100 &&
             ((contains(rule.from, origin) && contains(rule.to, peer)) ||
              (contains(rule.from, peer) && contains(rule.to, origin)));
    };
    return injector_.is_responsive(peer) &&
           (peer == origin || std::ranges::none_of(rules, blocks_link));
  });
  return nodes;
}

// Returns the nodes that cannot exchange gossip with `origin`, directly or through others. An
// exchange needs messages in both directions. `origin` may have stopped since it announced a
// change.
NodeIds StepExecutor::find_gossip_isolated_nodes(NodeId origin) {
  const std::vector<LinkRule> rules = injector_.get_effective_link_rules();
  NodeIds isolated = list_all_nodes(target_.get_layout());
  std::erase(isolated, origin);
  NodeIds connected{origin};
  for (std::size_t index = 0; index < connected.size(); ++index) {
    const NodeId from = connected[index];
    for (const NodeId peer : NodeIds(isolated)) {
      if (!injector_.is_responsive(peer) || !is_gossip_allowed(rules, from, peer) ||
          !is_gossip_allowed(rules, peer, from))
        continue;
      std::erase(isolated, peer);
      connected.push_back(peer);
    }
  }
  return isolated;
}

// Also waits for reconnected nodes to receive the current schema.
Job StepExecutor::make_convergence_job() {
  return [this](const StatusCallback& done) {
    Jobs jobs{[this](const StatusCallback& on_converged) {
      wait_for_gossip_convergence(target_, injector_.get_effective_link_rules(),
                                  convergence_timeout, on_converged,
                                  injector_.get_unresponsive_nodes());
    }};
    for (const NodeId node : list_all_nodes(target_.get_layout())) {
      if (has_missed_schema_change_ && target_.is_running(node))
        jobs.push_back(make_schema_wait_job(node));
    }
    run_sequentially(target_.get_loop(), std::move(jobs), done);
  };
}

Job StepExecutor::make_schema_wait_job(NodeId origin) {
  return [this, origin](const StatusCallback& done) {
    const auto wait_for_schema = [this, done](const NodeIds& excluded) {
      has_missed_schema_change_ |= !excluded.empty();
      wait_for_schema_agreement(target_, convergence_timeout, done, excluded);
    };
    const NodeIds unreachable = find_unreachable_nodes(origin);
    NodeIds isolated = find_gossip_isolated_nodes(origin);
    std::erase_if(isolated, [&](NodeId node) { return contains(unreachable, node); });
    if (isolated.empty() || !injector_.is_responsive(origin)) return wait_for_schema(unreachable);
    // Without gossip, a schema change still reaches the nodes that `origin` sees as up.
    target_.get_node_view(origin, [=](const std::optional<NodeView>& view) {
      NodeIds excluded = unreachable;
      for (const NodeId node : isolated) {
        if (!view || !contains(view->live_nodes, node)) excluded.push_back(node);
      }
      wait_for_schema(excluded);
    });
  };
}

Job StepExecutor::make_ring_wait_job(std::optional<NodeId> origin) {
  return [this, origin](const StatusCallback& done) {
    NodeIds responsive = injector_.get_members();
    std::erase_if(responsive, [this](NodeId node) { return !injector_.is_responsive(node); });
    const NodeId observer = origin.value_or(responsive.empty() ? 0 : responsive.front());
    wait_for_ring_convergence(target_, convergence_timeout, done,
                              find_gossip_isolated_nodes(observer));
  };
}

}  // namespace faultline::scenario
