#include "nemesis/fault_injector.h"

#include <algorithm>
#include <memory>
#include <type_traits>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/text.h"
#include "cluster/convergence.h"
#include "runtime/async.h"
#include "runtime/wait.h"
#include "topology/layout.h"

namespace faultline {
namespace {

constexpr Duration gossip_convergence_timeout = 90s;

std::string_view get_event_name(ProcessAction process_action) {
  switch (process_action) {
    case ProcessAction::kill:
      return action::kill;
    case ProcessAction::start:
      return action::start;
    case ProcessAction::pause:
      return action::pause;
    case ProcessAction::resume:
      return action::resume;
    case ProcessAction::power_loss:
      return action::power_loss;
    case ProcessAction::wipe:
      return action::wipe;
    case ProcessAction::replace:
      return action::replace;
  }
  return {};
}

}  // namespace

FaultInjector::FaultInjector(Target& target) : target_(target) { update_members(); }

FaultInjector::FaultInjector(Target& target, HistoryRecorder& recorder, std::string keyspace,
                             Replication replication, bool uses_server_timestamps)
    : target_(target),
      recorder_(&recorder),
      keyspace_(std::move(keyspace)),
      replication_(std::move(replication)),
      uses_server_timestamps_(uses_server_timestamps) {
  update_members();
}

void FaultInjector::apply_operation(const FaultOperation& operation, StatusCallback done) {
  apply_operation(operation, "", std::move(done));
}

void FaultInjector::apply_operation(const FaultOperation& operation, std::string_view fault,
                                    StatusCallback done) {
  const std::size_t index = applied_.size();
  applied_.push_back({operation, std::string(fault), get_loop().get_time()});
  const StatusCallback on_applied =
      lifetime_.wrap_handler([this, index, done = std::move(done)](const Status& status) {
        applied_[index].end_time = get_loop().get_time();
        applied_[index].succeeded = status.is_ok();
        done(status);
      });
  std::visit([&](const auto& typed) { execute_operation(typed, std::string(fault), on_applied); },
             operation);
}

void FaultInjector::execute_operation(const LinkOperation& operation, const std::string& fault,
                                      const StatusCallback& done) {
  std::vector<LinkRule>& rules = rules_by_name_[operation.name];
  if (!operation.name.empty()) rules.clear();
  std::vector<std::string> descriptions;
  for (const LinkRule& rule : operation.rules) {
    rules.push_back(rule);
    descriptions.push_back(describe_link_rule(rule));
  }
  execute_and_record_unless_enclosed(
      {.name = "set-links", .fault = fault, .text = join_text(descriptions, "; ")},
      [this](const StatusCallback& on_installed) { install_link_rules(on_installed); }, done);
}

void FaultInjector::execute_operation(const HealOperation& operation, const std::string& fault,
                                      const StatusCallback& done) {
  if (operation.name.empty()) {
    rules_by_name_.clear();
  } else {
    rules_by_name_.erase(operation.name);
  }
  execute_and_record_unless_enclosed(
      {.name = "heal", .fault = fault, .text = operation.name},
      [this](const StatusCallback& on_installed) { install_link_rules(on_installed); }, done);
}

void FaultInjector::set_statement_rules(std::vector<LinkRule> rules, StatusCallback done) {
  statement_rules_ = std::move(rules);
  install_link_rules(lifetime_.wrap_handler(std::move(done)));
}

void FaultInjector::install_link_rules(const StatusCallback& done) {
  controls_.network->set_link_rules(get_effective_link_rules(), done);
}

std::vector<LinkRule> FaultInjector::get_link_rules() const {
  std::vector<LinkRule> all_rules;
  for (const auto& [name, rules] : rules_by_name_) {
    all_rules.insert(all_rules.end(), rules.begin(), rules.end());
  }
  return all_rules;
}

std::vector<LinkRule> FaultInjector::get_effective_link_rules() const {
  NodeIds every_node = list_all_nodes(target_.get_layout());
  every_node.push_back(static_cast<NodeId>(every_node.size()));  // it may be about to join
  std::vector<LinkRule> rules = get_link_rules();
  rules.insert(rules.end(), statement_rules_.begin(), statement_rules_.end());
  for (LinkRule& rule : rules) {
    if (rule.from.empty()) rule.from = every_node;
    if (rule.to.empty()) rule.to = every_node;
  }
  return rules;
}

void FaultInjector::execute_operation(const ProcessOperation& operation, const std::string& fault,
                                      const StatusCallback& done) {
  if (operation.action == ProcessAction::start) return start_nodes(operation, fault, done);
  const NodeIds nodes = resolve_nodes(operation.nodes, [&](NodeId node) {
    if (operation.action == ProcessAction::pause) return target_.is_running(node);
    return operation.action != ProcessAction::wipe || !target_.is_running(node);
  });
  control_processes(operation.action, nodes, fault, done);
}

void FaultInjector::start_nodes(const ProcessOperation& operation, const std::string& fault,
                                const StatusCallback& done) {
  const NodeIds nodes = resolve_nodes(operation.nodes);
  if (operation.has_new_config()) {
    if (target_.get_controls().membership == nullptr) {
      return post_completion(
          get_loop(), done,
          Status::make_failure(
              "the target does not support changing a node's settings or location"));
    }
    NodeIds running = nodes;
    std::erase_if(
        running, [&](NodeId node) { return !target_.is_running(node) || drained_.contains(node); });
    // An empty `operation.nodes` selects the stopped nodes, if there are any.
    if (!running.empty() && (!operation.nodes.empty() || running == nodes)) {
      return post_completion(
          get_loop(), done,
          Status::make_failure("cannot change the settings or location of " +
                               format_node_list(running) + " while running; kill or drain first"));
    }
  }
  const StatusCallback start_stopped_nodes = [=, this](const Status& status) {
    if (!status.is_ok()) return done(status);
    for (const NodeId node : nodes) {
      if (!operation.has_new_config() || target_.is_running(node)) continue;
      NodeInfo node_info = target_.get_layout()[node];
      if (!operation.dc.empty()) node_info.dc = operation.dc;
      if (!operation.rack.empty()) node_info.rack = operation.rack;
      controls_.membership->reconfigure_node(node, node_info, operation.settings);
    }
    control_processes(ProcessAction::start, nodes, fault, done);
  };
  // A drained node serves clients again only after a restart.
  NodeIds drained = nodes;
  std::erase_if(drained, [&](NodeId node) { return !drained_.contains(node); });
  if (drained.empty()) {
    start_stopped_nodes({});
  } else {
    control_processes(ProcessAction::kill, drained, fault, start_stopped_nodes);
  }
}

void FaultInjector::control_processes(ProcessAction process_action, const NodeIds& nodes,
                                      const std::string& fault, const StatusCallback& done) {
  const bool is_pause = process_action == ProcessAction::pause;
  const bool is_crash =
      process_action == ProcessAction::kill || process_action == ProcessAction::power_loss;
  const auto control_node = [&](NodeId node, const StatusCallback& on_node_done) {
    if (is_pause) paused_.insert(node);
    if (is_crash) drained_.erase(node);
    controls_.process->control_process(
        node, process_action, lifetime_.wrap_handler([=, this](const Status& status) {
          const bool ends_pause = is_crash || process_action == ProcessAction::resume;
          if (status.is_ok() ? ends_pause : is_pause) paused_.erase(node);
          on_node_done(status);
        }));
  };
  execute_and_record(
      {.name = std::string(get_event_name(process_action)), .fault = fault, .nodes = nodes},
      [&](const StatusCallback& on_completed) {
        for_each_concurrently(get_loop(), nodes, control_node, on_completed);
      },
      done);
}

void FaultInjector::execute_operation(const MaintenanceOperation& operation,
                                      const std::string& fault, const StatusCallback& done) {
  const AdminCommand command{
      .operation = operation.command,
      .keyspace = operation.keyspace.empty() ? keyspace_ : operation.keyspace,
      .source_dc = operation.source_dc};
  const NodeIds nodes =
      resolve_nodes(operation.nodes, [this](NodeId node) { return is_responsive(node); });
  if (nodes.size() == 1) return run_maintenance(nodes.front(), command, fault, done);
  Jobs jobs;
  for (const NodeId node : nodes) {
    jobs.emplace_back([=, this](const StatusCallback& on_node_done) {
      run_maintenance(node, command, fault, on_node_done);
    });
  }
  run_sequentially(get_loop(), std::move(jobs), done);
}

void FaultInjector::run_maintenance(NodeId node, const AdminCommand& command,
                                    const std::string& fault, const StatusCallback& done) {
  if (command.operation == AdminOperation::drain && target_.is_running(node)) {
    drained_.insert(node);
  }
  const auto execute = [&](const StatusCallback& on_executed) {
    controls_.admin->run_admin_command(node, command, on_executed);
  };
  if (command.operation == AdminOperation::repair) {
    execute_and_record({.name = std::string(action::repair), .nodes = {node}}, execute, done);
  } else {
    execute_and_record_unless_enclosed({.name = "admin",
                                        .fault = fault,
                                        .nodes = {node},
                                        .text = std::string(get_name(command.operation))},
                                       execute, done);
  }
}

void FaultInjector::execute_operation(const JoinOperation& operation, const std::string& fault,
                                      const StatusCallback& done) {
  const auto next_node = static_cast<NodeId>(target_.get_layout().size());
  if (operation.node != next_node) {
    return post_completion(get_loop(), done,
                           Status::make_failure(fmt::format("the next node to join is {}, not {}",
                                                            format_node_name(next_node),
                                                            format_node_name(operation.node))));
  }
  const StatusCallback add_node = lifetime_.wrap_handler([=, this](const Status& status) {
    if (!status.is_ok()) return done(status);
    change_membership(
        {.name = std::string(action::join),
         .fault = fault,
         .nodes = {operation.node},
         .layout = compute_resulting_layout(target_.get_layout(), operation)},
        [&](const StatusCallback& on_joined) {
          controls_.membership->add_node(operation.node_info, operation.should_bootstrap,
                                         on_joined);
        },
        done);
  });
  // A rule for every node must include the new node from its first message.
  if (get_link_rules().empty()) {
    add_node({});
  } else {
    install_link_rules(add_node);
  }
}

void FaultInjector::execute_operation(const LeaveOperation& operation, const std::string& fault,
                                      const StatusCallback& done) {
  NodeId coordinator = operation.node;
  AdminCommand command{.operation = AdminOperation::decommission, .keyspace = keyspace_};
  if (operation.is_dead) {
    const NodeIds peers = resolve_nodes(
        {}, [&](NodeId node) { return node != operation.node && is_responsive(node); });
    if (!peers.empty()) coordinator = peers.front();
    command.operation = AdminOperation::remove_node;
    command.peer = operation.node;
  }
  change_membership(
      {.name = std::string(operation.is_dead ? "removenode" : action::decommission),
       .fault = fault,
       .nodes = {operation.node},
       .layout = compute_resulting_layout(target_.get_layout(), operation)},
      [&](const StatusCallback& on_left) {
        controls_.admin->run_admin_command(coordinator, command, on_left);
      },
      done);
}

void FaultInjector::change_membership(NemesisOperation event,
                                      const std::function<void(StatusCallback)>& execute,
                                      const StatusCallback& done) {
  execute_and_record(std::move(event), execute, [this, done](const Status& status) {
    if (status.is_ok()) update_members();
    done(status);
  });
}

void FaultInjector::execute_operation(const ClientClockOperation& operation,
                                      const std::string& fault, const StatusCallback& done) {
  const NodeIds nodes = resolve_nodes(operation.nodes);
  const auto set_offset = [&](NodeId node, const StatusCallback& on_node_done) {
    client_offsets_.resize(std::max<std::size_t>(client_offsets_.size(), node + 1));
    client_offsets_[node] = operation.offset;
    post_completion(get_loop(), on_node_done);
  };
  execute_and_record(
      {.name = std::string(action::client_clock),
       .fault = fault,
       .nodes = nodes,
       .offset = operation.offset},
      [&](const StatusCallback& on_completed) {
        for_each_concurrently(get_loop(), nodes, set_offset, on_completed);
      },
      done);
}

template <class PropertyOperation>
void FaultInjector::execute_operation(const PropertyOperation& operation, const std::string& fault,
                                      const StatusCallback& done) {
  const NodeIds nodes = resolve_nodes(operation.nodes);
  const bool is_reset = operation == PropertyOperation{.nodes = operation.nodes};
  const auto set_property = [&](NodeId node, const StatusCallback& on_node_done) {
    const FaultOperation reset = PropertyOperation{.nodes = {node}};
    const std::pair key(node, reset.index());
    // A failed operation may have taken effect, so only a successful reset removes the entry.
    if (!is_reset) property_resets_.emplace(key, reset);
    operation.apply_to_node(controls_, node,
                            lifetime_.wrap_handler([=, this](const Status& status) {
                              if (is_reset && status.is_ok()) property_resets_.erase(key);
                              on_node_done(status);
                            }));
  };
  const auto execute = [&](const StatusCallback& on_completed) {
    for_each_concurrently(get_loop(), nodes, set_property, on_completed);
  };
  NemesisOperation event = operation.make_event();
  event.fault = fault;
  event.nodes = nodes;
  if constexpr (std::is_same_v<PropertyOperation, DiskOperation>) {
    execute_and_record_unless_enclosed(std::move(event), execute, done);
  } else {
    execute_and_record(std::move(event), execute, done);
  }
}

std::vector<FaultOperation> FaultInjector::list_reverting_operations() const {
  std::vector<FaultOperation> operations;
  if (!rules_by_name_.empty()) operations.emplace_back(HealOperation());
  if (!paused_.empty()) {
    operations.emplace_back(
        ProcessOperation{ProcessAction::resume, NodeIds(paused_.begin(), paused_.end())});
  }
  if (std::ranges::any_of(client_offsets_, [](Duration offset) { return offset != 0s; })) {
    operations.emplace_back(ClientClockOperation());
  }
  const NodeIds token_owners = resolve_nodes({});
  for (const auto& [key, reset] : property_resets_) {
    if (!contains(token_owners, key.first)) continue;
    operations.push_back(reset);
    // A node may stop serving after a disk error, and then recovers only by a restart.
    if (std::holds_alternative<DiskOperation>(reset)) {
      operations.emplace_back(ProcessOperation{ProcessAction::kill, {key.first}});
    }
  }
  return operations;
}

void FaultInjector::heal_all(StatusCallback done) {
  const auto first_failure = std::make_shared<Status>();
  Jobs jobs;
  const auto add_job = [&](const Job& job) {
    jobs.emplace_back([job, first_failure](const StatusCallback& on_job_done) {
      job([first_failure, on_job_done](const Status& status) {
        if (first_failure->is_ok()) *first_failure = status;
        on_job_done({});
      });
    });
  };
  for (const FaultOperation& operation : list_reverting_operations()) {
    add_job([this, operation](const StatusCallback& on_applied) {
      apply_operation(operation, on_applied);
    });
  }
  add_job([this](const StatusCallback& on_started) {
    const NodeIds stopped = resolve_nodes(
        {}, [this](NodeId node) { return !target_.is_running(node) || drained_.contains(node); });
    if (stopped.empty()) return on_started({});
    apply_operation(ProcessOperation{ProcessAction::start, stopped}, on_started);
  });
  add_job([this](const StatusCallback& on_converged) { wait_for_convergence(on_converged); });
  run_sequentially(get_loop(), std::move(jobs),
                   lifetime_.wrap_handler([first_failure, done = std::move(done)](const Status&) {
                     done(*first_failure);
                   }));
}

void FaultInjector::restart_stopped_nodes(StatusCallback done) {
  NodeIds stopped_nodes;
  std::ranges::set_difference(members_, get_running_nodes(), std::back_inserter(stopped_nodes));
  if (stopped_nodes.empty()) return wait_for_convergence(std::move(done));
  apply_operation(ProcessOperation{ProcessAction::start, stopped_nodes},
                  [this, done = std::move(done)](const Status& status) {
                    if (!status.is_ok()) return done(status);
                    wait_for_convergence(done);
                  });
}

void FaultInjector::wait_for_convergence(StatusCallback done) {
  wait_for_gossip_convergence(target_, {}, gossip_convergence_timeout,
                              lifetime_.wrap_handler(std::move(done)));
}

NodeIds FaultInjector::get_unresponsive_nodes() const {
  NodeIds nodes;
  std::ranges::set_union(paused_, drained_, std::back_inserter(nodes));
  return nodes;
}

bool FaultInjector::is_responsive(NodeId node) {
  return target_.is_running(node) && !paused_.contains(node) && !drained_.contains(node);
}

NodeIds FaultInjector::get_running_nodes() {
  NodeIds nodes = get_members();
  std::erase_if(nodes, [&](NodeId node) { return !target_.is_running(node); });
  return nodes;
}

void FaultInjector::get_node_view(NodeId node, std::function<void(std::optional<NodeView>)> done) {
  target_.get_node_view(node, lifetime_.wrap_handler(std::move(done)));
}

NodeIds FaultInjector::resolve_nodes(const NodeIds& nodes,
                                     const NodePredicate& is_applicable) const {
  if (!nodes.empty()) return nodes;
  const Layout& layout = target_.get_layout();
  NodeIds resolved = list_all_nodes(layout);
  std::erase_if(resolved, [&](NodeId node) {
    return layout[node].tokens.empty() || (is_applicable && !is_applicable(node));
  });
  return resolved;
}

void FaultInjector::update_members() {
  ++ring_change_count_;
  members_ = resolve_nodes({});
}

void FaultInjector::run_after_next_write(Task task) {
  write_triggered_tasks_.push_back(std::move(task));
  schedule_task(1s, [this] { run_write_triggered_tasks(); });
}

void FaultInjector::run_write_triggered_tasks() {
  for (Task& task : std::exchange(write_triggered_tasks_, {})) schedule_task(0s, std::move(task));
}

void FaultInjector::execute_and_record(NemesisOperation event,
                                       const std::function<void(StatusCallback)>& execute,
                                       StatusCallback done) {
  if (recorder_ == nullptr) return execute(lifetime_.wrap_handler(std::move(done)));
  event.start_time = get_loop().get_time();
  recorder_->record_action_start(event);
  execute(lifetime_.wrap_handler([this, event, done = std::move(done)](const Status& status) {
    NemesisOperation completed = event;
    completed.end_time = get_loop().get_time();
    completed.succeeded = status.is_ok();
    completed.error = status.get_message();
    recorder_->record_action_end(completed);
    done(status);
  }));
}

void FaultInjector::execute_and_record_unless_enclosed(
    NemesisOperation event, const std::function<void(StatusCallback)>& execute,
    const StatusCallback& done) {
  if (event.fault.empty()) {
    execute_and_record(std::move(event), execute, done);
  } else {
    execute(lifetime_.wrap_handler(done));
  }
}

void FaultInjector::record_event(NemesisOperation event) {
  execute_and_record(
      std::move(event), [](const StatusCallback& done) { done({}); }, [](const Status&) {});
}

}  // namespace faultline
