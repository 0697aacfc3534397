#pragma once

#include <vector>

#include "runner/workload_client.h"

namespace faultline {

// The workers of a test. Each is assigned to one coordinator and has at most one operation in
// flight. Together they limit the request rate to `LoadProfile::rate`.
class WorkerPool {
 public:
  WorkerPool(const TestConfig& config, FaultInjector& injector, HistoryRecorder& recorder,
             Timestamp epoch, Random random);
  ~WorkerPool();

  // Creates the workload's tables or bucket.
  void create_schema_objects() { client_->create_schema_objects(); }

  // Starts the workload, which runs until `stop_workers` is called or `operation_limit` is reached.
  void start_workers();
  void stop_workers();
  // These read every key once more: from each replica individually, or from all replicas. Failed
  // reads are retried until none has succeeded for `final_read_timeout`.
  void start_replica_reads(std::function<NodeIds(Key)> get_replicas);
  void start_final_reads(int round);
  std::function<NodeIds(Key)> get_replica_lookup() const { return client_->get_replica_lookup(); }
  Key get_key_count() const { return generator_->get_key_count(); }
  int get_final_round_count() const { return generator_->get_final_round_count(); }

  bool is_workload_running() const { return phase_ == WorkerPoolPhase::workload; }
  // Whether no operation is in flight or scheduled.
  bool is_idle() const { return busy_count_ == 0; }
  std::uint64_t get_invocation_count() const { return invocation_count_; }

 private:
  enum class WorkerPoolPhase : std::uint8_t { stopped, workload, replica_reads, final_reads };
  struct FinalRead {
    Key key;
    NodeId replica;  // only for a single-replica read
  };
  struct Worker {
    WorkerSession session;
    std::uint32_t process = 0;
    PendingOperation pending;
    TimerId timer = 0;
  };

  void assign_nodes();
  void assign_node(Worker& worker, NodeId node) const;
  void switch_datacenter(Worker& worker);
  Time reserve_send_time();
  void schedule_next_operation(Worker& worker, Duration min_delay);
  void schedule_reconnect(Worker& worker);
  void send_after_delay(Worker& worker, Duration delay);
  void send_next_operation(Worker& worker);
  void start_read_phase(WorkerPoolPhase phase);
  void enqueue_final_reads(Key key);
  bool choose_final_read(Worker& worker);
  void on_operation_completed(const PendingOperation& pending);

  const TestConfig& config_;
  FaultInjector& injector_;
  Random random_;
  std::unique_ptr<OperationGenerator> generator_;
  std::vector<Worker> workers_;
  std::unique_ptr<WorkloadClient> client_;

  WorkerPoolPhase phase_ = WorkerPoolPhase::stopped;
  std::uint32_t ring_change_count_ = 0;
  std::size_t busy_count_ = 0;
  std::uint64_t invocation_count_ = 0;
  Time last_send_time_{};
  Key next_final_key_ = 0;
  int final_round_ = 0;
  std::function<NodeIds(Key)> get_replicas_;
  std::vector<FinalRead> pending_final_reads_;
  Time last_final_success_{};
};

}  // namespace faultline
