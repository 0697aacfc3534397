#pragma once

#include "nemesis/fault_injector.h"
#include "runner/test_config.h"

// The phases that follow a workload. Each runs the event loop until it is complete, and records its
// actions through `injector`, since checkers rely on them.
namespace faultline {

class WorkerPool;

// Starts the stopped members, and waits for gossip to converge. Throws HarnessError if a node does
// not start, and ClusterNotReadyError if an existing cluster does not become healthy.
void restart_cluster(const TestConfig& config, FaultInjector& injector);

// Returns whether the checks of `config` require `drain_hints` before the final reads.
bool is_drain_required(const TestConfig& config);

// Waits until no write can still time out, and then until all hints and batches are replayed. A
// failure is recorded, and the checks that depend on the drain are skipped.
Status drain_hints(const TestConfig& config, FaultInjector& injector);

// Repairs `nodes` from last to first, and stops at the first failure. Repairs are sequential,
// because concurrent repairs of one range conflict.
Status repair_nodes(FaultInjector& injector, const NodeIds& nodes);

// Repairs the cluster, and reads every key from each of its replicas. Stops if a repair fails.
void compare_replicas(const TestConfig& config, FaultInjector& injector, WorkerPool& workers);

// Reads every key once per round of the workload, and drains hints between the rounds.
void run_final_reads(const TestConfig& config, FaultInjector& injector, WorkerPool& workers);

}  // namespace faultline
