#pragma once

#include "runner/workload_client.h"
#include "topology/kv/config.h"

namespace faultline::kv {

// Returns a client that sends operations as gets and puts. A write carries the causal context of
// the same client's last read of its key, if that is still cached.
std::unique_ptr<WorkloadClient> make_workload_client(
    const TestConfig& test, FaultInjector& fault_injector, HistoryRecorder& recorder,
    Timestamp epoch, std::function<void(PendingOperation&)> on_complete);

}  // namespace faultline::kv
