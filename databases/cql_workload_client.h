#pragma once

#include <functional>
#include <memory>

#include "runner/workload_client.h"

namespace faultline {

// Returns a client that sends operations as the prepared statements of the workload's table.
std::unique_ptr<WorkloadClient> make_cql_workload_client(
    const TestConfig& config, FaultInjector& injector, HistoryRecorder& recorder, Timestamp epoch,
    std::function<void(PendingOperation&)> on_completed);

}  // namespace faultline
