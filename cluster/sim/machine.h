#pragma once

#include <filesystem>
#include <fstream>
#include <map>
#include <memory>
#include <string>

#include "cluster/sim/network.h"
#include "runtime/sim/disk.h"
#include "runtime/sim/simulation.h"
#include "server/node.h"

namespace faultline::sim {

// The host of one simulated node. Its disk, clock and log outlive the server process.
class SimulatedMachine {
 public:
  // `observer` is the host on which the callbacks of admin requests run.
  SimulatedMachine(NodeId id, server::NodeConfig config, Simulation& world,
                   SimulatedNetwork& network, Host& observer);
  ~SimulatedMachine();

  // Changes take effect at the next start.
  server::NodeConfig& get_config() { return config_; }
  MemoryDisk& get_disk() { return disk_; }
  void open_log(const std::filesystem::path& file);
  void set_clock_offset(Duration offset);

  // A server that cannot start leaves the machine stopped.
  void start_node();
  void stop_node(const std::string& reason);
  void set_paused(bool is_paused);
  bool is_running() const { return process_ != nullptr; }
  // The reason why the server is not running.
  const std::string& get_stop_reason() const { return stop_reason_; }

  // Returns nullopt while the server is stopped or paused.
  std::optional<server::NodeStatus> get_status() const;
  // Fails if the server is paused, dies, or takes too long.
  void run_admin_request(const server::AdminRequest& request, StatusCallback done);
  // Adds the coverage counts of all incarnations to `counts`.
  void add_coverage_counts(std::map<std::string, std::uint64_t>& counts) const;

 private:
  struct PendingAdminRequest {
    StatusCallback done;
    TimerId timeout_timer = 0;
  };

  bool is_responsive() const { return is_running() && !process_->is_paused(); }
  void on_exception();
  void destroy_process();
  void complete_request(std::uint64_t request_id, const Status& status);
  void write_log_line(std::string_view line);

  NodeId id_;
  server::NodeConfig config_;
  Simulation& world_;
  SimulatedNetwork& network_;
  Host& observer_;
  MemoryDisk disk_;
  Duration clock_offset_ = 0s;
  std::ofstream log_;
  std::string stop_reason_ = "it was never started";
  std::map<std::string, std::uint64_t> previous_coverage_counts_;
  std::map<std::uint64_t, PendingAdminRequest> requests_;
  std::uint64_t next_request_id_ = 0;

  std::unique_ptr<Process> process_;
  std::unique_ptr<internode::Transport> transport_;
  std::unique_ptr<server::Node> server_;
};

}  // namespace faultline::sim
