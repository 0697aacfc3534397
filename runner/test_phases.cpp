#include "runner/test_phases.h"

#include <algorithm>
#include <map>
#include <vector>

#include <fmt/core.h>

#include "checker/evidence/server_behavior.h"
#include "cluster/convergence.h"
#include "cluster/errors.h"
#include "runner/database.h"
#include "runner/worker_pool.h"
#include "runtime/wait.h"

namespace faultline {
namespace {

constexpr Duration drain_timeout = 90s;

Status run_recorded_action(FaultInjector& injector, std::string_view name,
                           const std::function<void(StatusCallback)>& execute) {
  return wait_for_callback(injector.get_loop(), [&](StatusCallback done) {
    injector.execute_and_record({.name = std::string(name)}, execute, std::move(done));
  });
}

MaintenanceOperation make_repair_operation(const NodeIds& nodes) {
  return {AdminOperation::repair, NodeIds(nodes.rbegin(), nodes.rend())};
}

void read_replicas(EventLoop& loop, WorkerPool& workers,
                   const std::function<NodeIds(Key)>& get_replicas) {
  workers.start_replica_reads(get_replicas);
  loop.run_until([&] { return workers.is_idle(); });
}

}  // namespace

void restart_cluster(const TestConfig& config, FaultInjector& injector) {
  const Status status = wait_for_callback(injector.get_loop(), [&](StatusCallback done) {
    injector.restart_stopped_nodes(std::move(done));
  });
  if (status.is_ok()) return;
  if (config.cluster.existing) {
    throw ClusterNotReadyError(
        Reason::not_recovered,
        fmt::format("The cluster has not recovered from the faults: {}.", status.get_message()));
  }
  // If the nodes run but do not converge, the final reads fail and the verdict reports it.
  if (injector.get_running_nodes() != injector.get_members())
    throw HarnessError(status.get_message());
}

bool is_drain_required(const TestConfig& config) {
  // A write that exists only as a hint is not lost while that hint can still be delivered.
  return config.options.write_level == ConsistencyLevel::any || config.workload->needs_drain ||
         config.compares_replicas;
}

Status drain_hints(const TestConfig& config, FaultInjector& injector) {
  // A coordinator stores a hint after a replica times out, long after it responded to the client.
  const ServerBehavior behavior(make_test_metadata(config, 0));
  sleep_for(injector.get_loop(), behavior.write_timeout + behavior.scheduling_margin + 1s);
  return run_recorded_action(injector, action::drain, [&](StatusCallback done) {
    wait_for_pending_replay(injector.get_target(), drain_timeout, std::move(done));
  });
}

Status repair_nodes(FaultInjector& injector, const NodeIds& nodes) {
  if (nodes.empty()) return {};
  return wait_for_callback(injector.get_loop(), [&](const StatusCallback& done) {
    injector.apply_operation(make_repair_operation(nodes), done);
  });
}

// Each key is compared right after the first repair that covers it. Further repairs would hide a
// repair that skipped some replicas.
void compare_replicas(const TestConfig& config, FaultInjector& injector, WorkerPool& workers) {
  const std::function<NodeIds(Key)> get_replicas = workers.get_replica_lookup();
  // The repair of a key-value store exchanges data between one node and each peer.
  if (config.get_database().get_traits().has_pairwise_repair) {
    const Status status =
        run_recorded_action(injector, action::repair, [&](const StatusCallback& done) {
          injector.apply_operation(make_repair_operation(injector.get_members()), done);
        });
    if (status.is_ok()) read_replicas(injector.get_loop(), workers, get_replicas);
    return;
  }
  std::map<NodeId, std::vector<bool>> keys_by_repairing_node;
  for (Key key = 0; key < workers.get_key_count(); ++key) {
    std::vector<bool>& keys = keys_by_repairing_node[std::ranges::min(get_replicas(key))];
    keys.resize(workers.get_key_count());
    keys[key] = true;
  }
  for (const auto& entry : keys_by_repairing_node) {
    if (!repair_nodes(injector, {entry.first}).is_ok()) return;
    read_replicas(injector.get_loop(), workers,
                  [&](Key key) { return entry.second[key] ? get_replicas(key) : NodeIds(); });
  }
}

void run_final_reads(const TestConfig& config, FaultInjector& injector, WorkerPool& workers) {
  for (int round = 0; round < workers.get_final_round_count(); ++round) {
    // Read repairs of the previous round may have left hints or batches pending.
    if (round > 0) drain_hints(config, injector);
    workers.start_final_reads(round);
    injector.get_loop().run_until([&] { return workers.is_idle(); });
  }
}

}  // namespace faultline
