#pragma once

#include <functional>
#include <span>

#include "checker/anomaly_collector.h"
#include "checker/cells/coordinator_timestamps.h"
#include "checker/evidence/clocks.h"
#include "checker/evidence/purges.h"
#include "checker/evidence/replica_model.h"
#include "checker/evidence/tombstones.h"
#include "history/history.h"

namespace faultline {

// One key's operations, in invocation order.
using KeyOperations = std::span<const Operation* const>;

// The state that all checks of one history share: the models derived from it, and the collector of
// their anomalies.
struct CheckContext {
  CheckContext(const History& checked_history, const ForbiddenAnomalies& forbidden)
      : history(checked_history),
        clocks(checked_history),
        tombstones(checked_history.setup, clocks),
        replicas(checked_history, clocks, tombstones),
        purges(replicas, clocks, tombstones),
        coordinator_timestamps(checked_history),
        collector(forbidden, run_witness_count) {}

  // Calls `check` for each key that has operations. Single-replica reads are excluded. Throws
  // `Interrupted`.
  void for_each_key(const std::function<void(KeyOperations)>& check) const;
  bool is_same_client(const Operation& a, const Operation& b) const {
    return a.process % history.setup.concurrency == b.process % history.setup.concurrency;
  }
  // The anomaly kind of `read` missing `write`, which depends on their clients and datacenters.
  const AnomalyKind& classify_stale_read(const Operation& write, const Operation& read) const;
  // Marks the guarantees as tested that apply to `read` following the acknowledged `write`.
  void record_read_after_write(const Operation& write, const Operation& read);

  const History& history;
  const ClockModel clocks;
  const TombstoneModel tombstones;
  ReplicaModel replicas;
  PurgeModel purges;
  CoordinatorTimestamps coordinator_timestamps;
  AnomalyCollector collector;
};

}  // namespace faultline
