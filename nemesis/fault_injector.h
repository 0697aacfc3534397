#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cluster/target.h"
#include "history/history_recorder.h"
#include "nemesis/fault_operation.h"
#include "nemesis/unsupported_controls.h"
#include "runtime/lifetime_guard.h"
#include "topology/replication.h"

namespace faultline {

// The only caller of a target's controls. It applies fault operations, records them, and tracks
// the active faults. Operations may overlap. No callback runs after its destruction.
class FaultInjector {
 public:
  // Writes no history.
  explicit FaultInjector(Target& target);
  // For a test, whose table is in `keyspace`.
  FaultInjector(Target& target, HistoryRecorder& recorder, std::string keyspace,
                Replication replication, bool uses_server_timestamps);

  // Calls `done` when `operation` has taken effect or failed. It does not wait for other nodes to
  // detect the change. The history gets one event at the start and one at the end.
  void apply_operation(const FaultOperation& operation, StatusCallback done);
  // The same, as part of the nemesis fault `fault`. The history already describes such a fault, so
  // it omits the operations that checkers do not read: links, disks, and maintenance but repair.
  void apply_operation(const FaultOperation& operation, std::string_view fault,
                       StatusCallback done);
  // Reverts all active faults, starts the stopped members, and waits for convergence. It continues
  // after a failure, and reports the first. Membership changes and lost data are not reverted.
  void heal_all(StatusCallback done);
  // Starts the members that are not running, then waits for convergence.
  void restart_stopped_nodes(StatusCallback done);
  // Waits until the nodes agree on which nodes are up. No link rule or pause may be active.
  void wait_for_convergence(StatusCallback done);
  // Replaces the link rules that restrict the statements in progress to some replicas. They belong
  // to those statements, so they are neither recorded nor removed by a HealOperation.
  void set_statement_rules(std::vector<LinkRule> rules, StatusCallback done);

  // Every operation that was passed to `apply_operation`, ordered by start time.
  const std::vector<AppliedOperation>& get_applied_operations() const { return applied_; }
  // The rules that a HealOperation can remove, as they were specified.
  std::vector<LinkRule> get_link_rules() const;
  // All rules as the target has them, with explicit node lists.
  std::vector<LinkRule> get_effective_link_rules() const;
  // The paused and the drained nodes.
  NodeIds get_unresponsive_nodes() const;
  // Whether `node` is running, and neither paused nor drained.
  bool is_responsive(NodeId node);
  Duration get_client_clock_offset(NodeId node) const {
    return node < client_offsets_.size() ? client_offsets_[node] : 0s;
  }

  Target& get_target() { return target_; }
  EventLoop& get_loop() { return target_.get_loop(); }
  const Replication& get_replication() const { return replication_; }
  bool uses_server_timestamps() const { return uses_server_timestamps_; }
  // The nodes that own tokens, and those of them that are running.
  const NodeIds& get_members() const { return members_; }
  NodeIds get_running_nodes();
  std::uint32_t get_ring_change_count() const { return ring_change_count_; }
  void get_node_view(NodeId node, std::function<void(std::optional<NodeView>)> done);

  // Runs `task` immediately after the next write is acknowledged, when a crash is most likely to
  // lose data, or after one second if no write is.
  void run_after_next_write(Task task);
  void on_write_acknowledged() {
    if (!write_triggered_tasks_.empty()) run_write_triggered_tasks();
  }

  // Calls `execute`, and records `event` in the history at its start and at its completion.
  void execute_and_record(NemesisOperation event,
                          const std::function<void(StatusCallback)>& execute, StatusCallback done);
  // Records an instantaneous event.
  void record_event(NemesisOperation event);
  TimerId schedule_task(Duration delay, Task task) {
    return get_loop().schedule_task(delay, lifetime_.wrap_handler(std::move(task)));
  }

 private:
  using NodePredicate = std::function<bool(NodeId)>;

  void execute_operation(const LinkOperation& operation, const std::string& fault,
                         const StatusCallback& done);
  void execute_operation(const HealOperation& operation, const std::string& fault,
                         const StatusCallback& done);
  void execute_operation(const ProcessOperation& operation, const std::string& fault,
                         const StatusCallback& done);
  void execute_operation(const MaintenanceOperation& operation, const std::string& fault,
                         const StatusCallback& done);
  void execute_operation(const JoinOperation& operation, const std::string& fault,
                         const StatusCallback& done);
  void execute_operation(const LeaveOperation& operation, const std::string& fault,
                         const StatusCallback& done);
  void execute_operation(const ClientClockOperation& operation, const std::string& fault,
                         const StatusCallback& done);
  template <class PropertyOperation>
  void execute_operation(const PropertyOperation& operation, const std::string& fault,
                         const StatusCallback& done);

  void start_nodes(const ProcessOperation& operation, const std::string& fault,
                   const StatusCallback& done);
  void control_processes(ProcessAction process_action, const NodeIds& nodes,
                         const std::string& fault, const StatusCallback& done);
  void run_maintenance(NodeId node, const AdminCommand& command, const std::string& fault,
                       const StatusCallback& done);
  void change_membership(NemesisOperation event, const std::function<void(StatusCallback)>& execute,
                         const StatusCallback& done);
  void install_link_rules(const StatusCallback& done);
  // Like `execute_and_record`, but does not record an event that is part of a nemesis fault.
  void execute_and_record_unless_enclosed(NemesisOperation event,
                                          const std::function<void(StatusCallback)>& execute,
                                          const StatusCallback& done);
  // Returns `nodes` or, if that is empty, the token owners that satisfy `is_applicable`, if set.
  NodeIds resolve_nodes(const NodeIds& nodes, const NodePredicate& is_applicable = {}) const;
  std::vector<FaultOperation> list_reverting_operations() const;
  void update_members();
  void run_write_triggered_tasks();

  Target& target_;
  UnsupportedControls unsupported_controls_{target_};
  TargetControls controls_ = unsupported_controls_.fill_missing(target_.get_controls());
  HistoryRecorder* recorder_ = nullptr;
  std::string keyspace_;
  Replication replication_;
  bool uses_server_timestamps_ = true;
  NodeIds members_;
  std::uint32_t ring_change_count_ = 0;
  std::vector<Task> write_triggered_tasks_;
  std::vector<AppliedOperation> applied_;

  std::map<std::string, std::vector<LinkRule>> rules_by_name_;
  std::vector<LinkRule> statement_rules_;
  std::set<NodeId> paused_;
  std::set<NodeId> drained_;
  std::vector<Duration> client_offsets_;  // by node
  // For each node property that is not healthy, the operation that resets it. The key is the node
  // and the operation's index in FaultOperation.
  std::map<std::pair<NodeId, std::size_t>, FaultOperation> property_resets_;
  LifetimeGuard lifetime_;
};

}  // namespace faultline
