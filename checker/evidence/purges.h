#pragma once

#include <span>

#include "checker/evidence/replica_model.h"

namespace faultline {

// A value that a read returned although a tombstone covers it.
struct ResurrectionQuery {
  const Operation& value;  // its write
  // The deletes that can cover the value and whatever replaced it.
  std::span<const Operation* const> deletes;
  // Successful operations that wrote or returned a version which surely outranks the value.
  std::span<const Operation* const> newer_proofs;
  Time read_time;
};

// How the purge of a tombstone can resurrect a value.
enum class ResurrectionReason : std::uint8_t {
  none,
  tombstone_missed,  // a replica may have the value and nothing newer
  late_value,        // the value may have reached a replica after its purge
  former_replica,    // a node may have kept the value while it was no replica
};

struct PurgeEvidence {
  ResurrectionReason gap = ResurrectionReason::none;
  const Operation* purged = nullptr;  // a delete whose tombstone can have been purged
};

// Decides whether `gc-grace-passed` allows a resurrection.
class PurgeModel {
 public:
  // Keeps references to all arguments.
  PurgeModel(ReplicaModel& model, const ClockModel& clocks, const TombstoneModel& tombstones)
      : model_(model), clocks_(clocks), tombstones_(tombstones) {}

  PurgeEvidence find_evidence(const ResurrectionQuery& resurrection);
  // Requires `evidence.gap != PurgeGap::none`.
  std::string explain_purge(const PurgeEvidence& evidence, Time read_time) const;

 private:
  bool is_any_purgeable(const ResurrectionQuery& resurrection, Time time) const;
  bool can_arrive_late(const ResurrectionQuery& resurrection) const;
  bool has_returning_replica(const ResurrectionQuery& resurrection);

  ReplicaModel& model_;
  const ClockModel& clocks_;
  const TombstoneModel& tombstones_;
};

}  // namespace faultline
