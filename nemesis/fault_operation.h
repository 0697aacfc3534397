#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cluster/controls.h"
#include "history/nemesis_operation.h"

// A fault operation is plain data. The nemesis, scenarios and `cluster do` produce operations, and
// FaultInjector applies them. An empty `nodes` means all members that the operation can apply to.
namespace faultline {

class FaultInjector;

// Installs link rules. In a rule, an empty `from` or `to` means every node.
struct LinkOperation {
  std::vector<LinkRule> rules;
  // The rules replace those that were installed under the same name. Unnamed rules accumulate.
  std::string name;
};

// Removes the link rules that were installed under `name`, or all rules if `name` is empty.
struct HealOperation {
  std::string name;
};

struct ProcessOperation {
  ProcessAction action = ProcessAction::kill;
  NodeIds nodes;
  // For `start`, which also restarts drained nodes. Each is applied only if it is not empty, and
  // only to a node that is not running.
  std::string dc;
  std::string rack;
  Settings settings;

  bool has_new_config() const { return !dc.empty() || !rack.empty() || !settings.empty(); }
};

// Runs an admin command on one node after another. For membership, see LeaveOperation.
struct MaintenanceOperation {
  AdminOperation command = AdminOperation::flush;
  NodeIds nodes;
  std::string source_dc;  // for `rebuild`; empty for any
  std::string keyspace;   // empty for the keyspace of the test or scenario
};

// Adds a node at the end of the layout.
struct JoinOperation {
  NodeId node = 0;  // the ID that it gets: the size of the layout before
  NodeInfo node_info;
  bool should_bootstrap = true;
};

// Decommissions a live node, or has a live peer remove a dead one.
struct LeaveOperation {
  NodeId node = 0;
  bool is_dead = false;
};

// Sets the clock offset of the clients that use `nodes` as their coordinator.
struct ClientClockOperation {
  NodeIds nodes;
  Duration offset = 0s;
};

// The remaining types each set one property of `nodes`, whose default value is the healthy state.
// FaultInjector applies, records and heals any type of this form without code for that type.

struct ClockOperation {
  NodeIds nodes;
  Duration offset = 0s;

  bool operator==(const ClockOperation&) const = default;

 private:
  friend FaultInjector;
  NemesisOperation make_event() const {
    return {.name = std::string(action::node_clock), .offset = offset};
  }
  void apply_to_node(const TargetControls& controls, NodeId node,
                     const StatusCallback& done) const {
    controls.clock->set_clock_offset(node, offset, done);
  }
};

// Returns a name such as `flipped-bits`.
std::string_view get_name(DiskFault fault);
// Throws InputError.
DiskFault parse_disk_fault(std::string_view name);

struct DiskOperation {
  NodeIds nodes;
  DiskFault fault = DiskFault::none;

  bool operator==(const DiskOperation&) const = default;

 private:
  friend FaultInjector;
  NemesisOperation make_event() const {
    return {.name = "set-disk", .text = std::string(get_name(fault))};
  }
  void apply_to_node(const TargetControls& controls, NodeId node,
                     const StatusCallback& done) const {
    controls.disk->set_disk_fault(node, fault, done);
  }
};

using FaultOperation = std::variant<LinkOperation, HealOperation, ProcessOperation,
                                    MaintenanceOperation, JoinOperation, LeaveOperation,
                                    ClientClockOperation, ClockOperation, DiskOperation>;

// An operation as FaultInjector applied it.
struct AppliedOperation {
  FaultOperation operation;
  std::string fault;  // the nemesis fault that it was part of, if any
  Time start_time{};
  Time end_time = Time::max();  // the maximum while it is in progress
  bool succeeded = false;
};

// Returns the rules that drop all messages between different `sides`.
std::vector<LinkRule> make_partition_rules(const std::vector<NodeIds>& sides);

// Returns a sentence such as `hint messages from all to n2 are dropped`.
std::string describe_link_rule(const LinkRule& rule);

// Returns `layout` as it is after the operation has succeeded.
Layout compute_resulting_layout(Layout layout, const JoinOperation& operation);
Layout compute_resulting_layout(Layout layout, const LeaveOperation& operation);

}  // namespace faultline
