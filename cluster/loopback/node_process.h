#pragma once

#include <filesystem>
#include <memory>

#include "cluster/loopback/node_backend.h"
#include "runtime/host.h"

namespace faultline {

// Whether less than 1 MiB is free on the file system of `directory`.
bool is_nearly_full(const std::filesystem::path& directory);

// Manages one node's process across restarts.
class NodeProcess {
 public:
  NodeSetup setup;

  NodeProcess(Host& host, NodeBackend& backend, NodeSetup node_setup, std::filesystem::path log)
      : setup(std::move(node_setup)), host_(host), backend_(backend), log_(std::move(log)) {}
  ~NodeProcess() { kill_process(); }

  bool is_running() { return child_ && child_->is_running(); }
  // Fails, with the reason, if the process is not running or is paused.
  Status check_responsive();

  // Starts the process unless it is running, and calls `done` when it serves clients. A failure
  // includes the exit reason from its log.
  void start_process(StatusCallback done);
  void kill_process();
  // Calls `done` when the kernel reports that all threads of the process have stopped.
  void pause_process(StatusCallback done);
  void resume_process();
  void wipe_data();
  // Throws InputError if the process has exited because of the user's settings.
  void throw_if_settings_rejected();

 private:
  void wait_until_serving(StatusCallback done);
  void probe_port(std::function<void(bool is_open)> handler);
  std::string format_start_failure();

  Host& host_;
  NodeBackend& backend_;
  std::filesystem::path log_;
  std::unique_ptr<ChildProcess> child_;
  std::uint64_t incarnation_ = 0;  // incremented by `kill`, to invalidate pending polls
  bool is_paused_ = false;
  bool has_served_ = false;  // in the current incarnation
};

}  // namespace faultline
