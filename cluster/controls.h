#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/admin_operation.h"
#include "base/errors.h"
#include "base/node.h"
#include "cluster/links.h"
#include "runtime/disk.h"

// The interfaces for injecting faults into a target. Their methods are called on the target's event
// loop and do not block. `done` is called when the change has taken effect or failed, always within
// a bounded time.
namespace faultline {

enum class ProcessAction : std::uint8_t {
  kill,
  start,  // completes when the node serves clients
  pause,
  resume,
  power_loss,  // a kill that loses or tears what was not synced
  wipe,        // empties a dead node's disk; it keeps its address and tokens
  replace,     // replaces a dead node with an empty one; completes after streaming
};

struct AdminCommand {
  AdminOperation operation = AdminOperation::flush;
  std::string keyspace;
  NodeId peer = 0;        // for remove_node
  std::string source_dc;  // for rebuild
};

class ProcessControl {
 public:
  virtual ~ProcessControl() = default;
  // Killing a dead node or starting a running one succeeds.
  virtual void control_process(NodeId node, ProcessAction action, StatusCallback done) = 0;
};

class NetworkControl {
 public:
  virtual ~NetworkControl() = default;
  // Replaces all link rules.
  virtual void set_link_rules(std::vector<LinkRule> rules, StatusCallback done) = 0;
};

class ClockControl {
 public:
  virtual ~ClockControl() = default;
  // Sets the offset from true time, which persists across restarts. Until `done` is called, `node`
  // may read its clock with either offset.
  virtual void set_clock_offset(NodeId node, Duration offset, StatusCallback done) = 0;
};

class DiskControl {
 public:
  virtual ~DiskControl() = default;
  virtual void set_disk_fault(NodeId node, DiskFault fault, StatusCallback done) = 0;
};

class AdminControl {
 public:
  virtual ~AdminControl() = default;
  // A decommissioned node is stopped before `done` is called.
  virtual void run_admin_command(NodeId node, const AdminCommand& command, StatusCallback done) = 0;
};

class MembershipControl {
 public:
  virtual ~MembershipControl() = default;
  // Appends a node to the layout, and calls `done` when it serves clients.
  virtual void add_node(const NodeInfo& node_info, bool should_bootstrap, StatusCallback done) = 0;
  // Changes the datacenter, rack or settings of a dead node for its next start.
  virtual void reconfigure_node(NodeId node, const NodeInfo& node_info,
                                const Settings& changes) = 0;
};

// The controls of one target, valid for its lifetime. Null for those that it does not have. A
// control fails an operation that requires a capability that the target's profile lacks.
struct TargetControls {
  ProcessControl* process = nullptr;
  NetworkControl* network = nullptr;
  ClockControl* clock = nullptr;
  DiskControl* disk = nullptr;
  AdminControl* admin = nullptr;
  MembershipControl* membership = nullptr;
};

}  // namespace faultline
