#pragma once

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "cluster/existing/connection_pool.h"
#include "cluster/existing/fault_scripts.h"
#include "platform/child_process.h"

namespace faultline::existing {

// Runs commands on the nodes' hosts, through the file's `exec`.
class CommandRunner {
 public:
  using OutputCallback = std::function<void(const Status&, const std::string& output)>;

  explicit CommandRunner(ConnectionPool& session) : session_(session) {}

  // Runs `commands` sequentially until one fails. The failure includes `description`, the node and
  // the command's last output lines.
  void run_commands(NodeId node, const std::string& description, HostCommands commands,
                    const StatusCallback& done);

  // Runs `command`, and passes its stdout and stderr to `on_complete` if it succeeds.
  void capture_output(NodeId node, const std::string& description, const HostCommand& command,
                      const OutputCallback& on_complete);

  // Blocks for up to 10 s until the running commands have exited, then kills the rest, so that none
  // takes effect after a later command.
  void wait_for_running_commands();

 private:
  void spawn_process(NodeId node, const std::string& description,
                     std::vector<std::string> arguments, const OutputCallback& on_complete);
  void detect_quoting(NodeId node, const StatusCallback& done);

  ConnectionPool& session_;
  // ssh passes its arguments through another shell, whereas docker and kubectl pass them unchanged.
  std::optional<bool> exec_reparses_;
  std::list<ChildProcess> children_;
};

// Returns the `exec` arguments that prefix a command for `node`. Throws InputError.
std::vector<std::string> expand_exec_arguments(const ConnectionPool& session, NodeId node);

}  // namespace faultline::existing
