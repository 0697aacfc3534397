#pragma once

#include "checker/anomaly_collector.h"
#include "history/history.h"

namespace faultline::kv {

// `refused`: the operations that found too few replicas. `splits-written-on-both-sides`: the
// partitions during which each side acknowledged a write.
void measure_availability(const History& history, AnomalyCollector& collector);

}  // namespace faultline::kv
