#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cluster/target.h"
#include "history/history_recorder.h"
#include "nemesis/fault_injector.h"

namespace faultline {

// Hit counts of the nodes' coverage points, by name.
using CoverageCounts = std::map<std::string, std::uint64_t>;

// Owns one cluster from its creation to its shutdown. Every command obtains its target here.
class ClusterSession {
 public:
  // Creates the target and starts no nodes, so that observers can be attached first. Throws
  // InputError for an invalid `config`.
  explicit ClusterSession(ClusterConfig config);
  // Shuts the cluster down if `close_session` was not called, but cannot return a failure.
  ~ClusterSession();
  ClusterSession(const ClusterSession&) = delete;
  ClusterSession& operator=(const ClusterSession&) = delete;

  // Starts the nodes, or locks an existing cluster. Nodes log to `log_directory` unless it is
  // empty. Does nothing if the session is already started. Throws like `start_cluster`.
  void start_cluster(const std::filesystem::path& log_directory = {});
  bool is_started() const { return is_started_; }
  // Whether the cluster is running and may serve another test. An existing cluster never may: each
  // test locks it and cleans up separately.
  bool is_reusable() const;

  // Shuts the cluster down. An existing cluster is healed, cleaned up and unlocked instead, which
  // can fail. Later calls do nothing. Afterwards the loop may be asked for the time, but not run.
  [[nodiscard]] Status close_session();

  const ClusterConfig& get_config() const { return config_; }
  const std::filesystem::path& get_log_directory() const { return log_directory_; }
  Target& get_target() { return *target_; }
  EventLoop& get_loop() { return target_->get_loop(); }
  // Returns the injector of the current `FaultInjectorScope`. Outside of one, returns an injector
  // that has no keyspace, sets node clocks, and records no history.
  FaultInjector& get_fault_injector();
  // Returns the operations that were applied in the last `FaultInjectorScope` that has ended.
  const std::vector<AppliedOperation>& get_last_test_faults() const { return last_test_faults_; }

  // Returns the hits since the previous call, so that tests on a reused cluster are counted apart.
  CoverageCounts take_coverage_counts();
  // Returns how many earlier tests have run on this cluster. See `ClusterPool`.
  int get_reuse_count() const { return reuse_count_; }

 private:
  friend class ClusterPool;
  friend class FaultInjectorScope;

  ClusterConfig config_;
  std::unique_ptr<Target> target_;
  std::unique_ptr<FaultInjector> injector_;
  std::vector<AppliedOperation> last_test_faults_;
  std::filesystem::path log_directory_;
  CoverageCounts reported_counts_;
  int reuse_count_ = 0;
  bool is_started_ = false;
  bool is_closed_ = false;
};

// Gives `session` a new injector for one test, which records to `recorder`. The destructor destroys
// the injector and so cancels its callbacks, which may refer to the test's objects.
class FaultInjectorScope {
 public:
  FaultInjectorScope(ClusterSession& session, HistoryRecorder& recorder, std::string keyspace,
                     Replication replication, bool uses_server_timestamps);
  ~FaultInjectorScope();
  FaultInjectorScope(const FaultInjectorScope&) = delete;
  FaultInjectorScope& operator=(const FaultInjectorScope&) = delete;

 private:
  ClusterSession& session_;
};

}  // namespace faultline
