#include "cluster/existing/active_faults.h"

#include "runtime/async.h"
#include "runtime/wait.h"

namespace faultline::existing {

void ActiveFaults::inject_fault(const NodeFault& fault, const TemplateVariables& fault_variables,
                                const StatusCallback& done) {
  const auto job = [=, this](const StatusCallback& on_complete) {
    recovery_table_.add_entry(make_entry(fault), [=, this](const Status& recorded) {
      if (!recorded.is_ok())
        return on_complete(
            Status::make_failure("cannot record the fault: " + recorded.get_message()));
      active_[fault] = fault_variables;
      shell_.run_commands(
          fault.node, std::string(fault.type->name),
          make_scripts(fault.node, fault_variables).make_inject_commands(*fault.type), on_complete);
    });
  };
  enqueue_job(fault.node, job, done);
}

void ActiveFaults::revert_fault(const NodeFault& fault, const StatusCallback& done) {
  const auto job = [=, this](const StatusCallback& on_complete) {
    if (active_.contains(fault)) active_[fault].reset();
    const auto on_reverted = [=, this](const Status& status) {
      if (status.is_ok()) active_.erase(fault);
      // Not awaited: possibly no node is up yet, and the final cleanup removes the entry anyway.
      if (status.is_ok() && fault.type != &kill_fault) {
        recovery_table_.remove_entry(make_entry(fault), [](const Status&) {});
      }
      on_complete(status);
    };
    shell_.run_commands(fault.node, std::string(fault.type->revert_key),
                        make_scripts(fault.node, {}).make_revert_commands(*fault.type),
                        on_reverted);
  };
  enqueue_job(fault.node, job, done);
}

void ActiveFaults::renew_faults() {
  for (const NodeFault& fault : list_faults()) {
    const auto job = [=, this](const StatusCallback& on_complete) {
      const auto found = active_.find(fault);
      if (found == active_.end() || !found->second)
        return post_completion(session_.get_loop(), on_complete);
      shell_.run_commands(fault.node, "renewal",
                          make_scripts(fault.node, *found->second).make_renew_commands(*fault.type),
                          on_complete);
    };
    // If the renewal fails, the fault expires early, which is safe.
    if (queues_[fault.node].size() <= fault_types.size())
      enqueue_job(fault.node, job, [](const Status&) {});
  }
}

std::vector<NodeFault> ActiveFaults::list_faults() const {
  std::vector<NodeFault> faults;
  faults.reserve(active_.size());
  for (const auto& [fault, fault_variables] : active_) faults.push_back(fault);
  return faults;
}

void ActiveFaults::enqueue_job(NodeId node, const Job& job, const StatusCallback& done) {
  std::deque<Task>& queue = queues_[node];
  queue.emplace_back([job, done, &queue] {
    job([done, &queue](const Status& status) {
      queue.pop_front();
      if (!queue.empty()) queue.front()();
      done(status);
    });
  });
  if (queue.size() == 1) queue.front()();
}

FaultScripts ActiveFaults::make_scripts(NodeId node, TemplateVariables fault_variables) const {
  fault_variables.merge(session_.get_variables(node));
  return {session_.get_file(), std::move(fault_variables)};
}

RecoveryTable::RecoveryEntry ActiveFaults::make_entry(const NodeFault& fault) const {
  return {std::string(fault.type->name), session_.get_members().at(fault.node).host_id};
}

}  // namespace faultline::existing
