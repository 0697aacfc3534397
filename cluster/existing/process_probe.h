#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "cluster/existing/connection_pool.h"
#include "cluster/existing/fault_scripts.h"

namespace faultline::existing {

// Observes over CQL whether a kill or a pause has taken effect. The command's exit code does not
// tell: a signal to pid 1, for example, is discarded without an error.
class ProcessProbe {
 public:
  explicit ProcessProbe(ConnectionPool& session) : session_(session) {}

  // Calls `inject`, and succeeds once the node's process is gone (for `kill_fault`) or has stopped
  // responding (for `pause_fault`). While `has_other_fault` returns true, a timeout is no evidence.
  void inject_and_verify(NodeId node, const FaultType& fault,
                         const std::function<bool()>& has_other_fault,
                         const std::function<void(const StatusCallback&)>& inject,
                         const StatusCallback& done);

 private:
  enum class ProcessState : std::uint8_t { responding, restarted, disconnected, timed_out };

  void get_state(NodeId node, const std::function<void(ProcessState)>& handler);

  ConnectionPool& session_;
  std::map<NodeId, std::unique_ptr<cql::Client>> clients_;
  std::map<NodeId, std::int64_t> connection_counts_;
  std::map<NodeId, std::int64_t> generations_;  // the latest gossip_generation of each node
};

}  // namespace faultline::existing
