#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cluster/target.h"

// The daemon that `cluster up` starts. It owns the nodes and accepts commands over HTTP.
namespace faultline {

// Starts the cluster, writes its cluster file to `file`, and serves until `down`, Ctrl-C or the
// deletion of `file`. Removes `file` on exit.
void run_cluster_daemon(const ClusterConfig& config, const std::filesystem::path& file,
                        const std::filesystem::path& log_directory);

struct DaemonResponse {
  bool is_reachable = false;
  bool ok = false;
  std::string text;
};

// Sends `command` to the daemon at `url`. The command is one of:
//   do KEYSPACE STEP     a step of a scenario
//   act ...              one of the commands in the cluster file
//   heal                 ends every fault
//   faults               lists the active faults
//   down
// Throws InputError if the daemon rejects `command` as invalid.
DaemonResponse send_daemon_command(const std::string& url, const std::vector<std::string>& command);

}  // namespace faultline
