#include "checker/evidence/purges.h"

#include <algorithm>

#include <fmt/core.h>

namespace faultline {

PurgeEvidence PurgeModel::find_evidence(const ResurrectionQuery& resurrection) {
  const auto purged = std::ranges::find_if(resurrection.deletes, [&](const Operation* remove) {
    return tombstones_.may_be_purged(*remove, resurrection.read_time);
  });
  if (purged == resurrection.deletes.end()) return {};

  // A replica that has something newer drops the value together with it. Read repair and streams
  // can send the value until the last replica has that.
  const bool is_covered_everywhere =
      std::ranges::any_of(resurrection.newer_proofs, [&](const Operation* proof) {
        if (is_any_purgeable(resurrection, proof->completion_time)) return false;
        const std::optional<Time> covered =
            model_.find_full_replication_time(*proof, resurrection.read_time);
        return covered && !is_any_purgeable(resurrection,
                                            model_.get_faults().compute_arrival_deadline(*covered));
      });
  if (!is_covered_everywhere) return {ResurrectionReason::tombstone_missed, *purged};
  if (can_arrive_late(resurrection)) return {ResurrectionReason::late_value, *purged};
  if (has_returning_replica(resurrection)) return {ResurrectionReason::former_replica, *purged};
  return {};
}

bool PurgeModel::is_any_purgeable(const ResurrectionQuery& resurrection, Time time) const {
  const Time limit = std::min(time, resurrection.read_time);
  return std::ranges::any_of(resurrection.deletes, [&](const Operation* remove) {
    return remove->invocation_time <= limit && tombstones_.may_be_purged(*remove, limit);
  });
}

bool PurgeModel::can_arrive_late(const ResurrectionQuery& resurrection) const {
  const Operation& value = resurrection.value;
  if (!value.is_ok()) return true;
  if (value.level == ConsistencyLevel::all)
    return is_any_purgeable(resurrection, value.completion_time);
  const Time delivered = model_.get_faults().compute_arrival_deadline(value.completion_time);
  if (is_any_purgeable(resurrection, delivered)) return true;

  // A hint lives for gc_grace_seconds too, so it outlives only a tombstone that is older than it.
  // Cassandra dates a hint when its replica has timed out, and the simulator when it was written.
  const ServerBehavior& behavior = model_.get_behavior();
  if (!behavior.may_store_hints) return false;
  const Time hinted =
      behavior.scheduling_margin > 0s ? delivered + behavior.write_timeout : value.completion_time;
  const Timestamp hint_date = clocks_.get_readings(value.node, value.invocation_time, hinted).max +
                              to_micros(clocks_.get_max_disagreement());
  return std::ranges::any_of(resurrection.deletes, [&](const Operation* remove) {
    return tombstones_.can_hint_outlast_tombstone(*remove, hint_date, resurrection.read_time);
  });
}

bool PurgeModel::has_returning_replica(const ResurrectionQuery& resurrection) {
  NodeIds former_replicas;
  for (const SlotMove& move : model_.find_moves(
           resurrection.value.key, resurrection.value.invocation_time, resurrection.read_time)) {
    if (move.destination && contains(former_replicas, *move.destination)) return true;
    if (move.source) former_replicas.push_back(*move.source);
  }
  return false;
}

std::string PurgeModel::explain_purge(const PurgeEvidence& evidence, Time read_time) const {
  std::string_view gap = "one that missed or lost it still has the value";
  if (evidence.gap == ResurrectionReason::late_value) {
    gap = "a hint or a delayed message can have delivered the value after that";
  } else if (evidence.gap == ResurrectionReason::former_replica) {
    gap = "a node that lost and regained ownership of the key still had the value";
  }
  return fmt::format("{}: the replicas that had it may drop it, and {}.",
                     tombstones_.format_age(*evidence.purged, read_time), gap);
}

}  // namespace faultline
