#pragma once

#include "checker/cells/versions.h"

namespace faultline {

// Whether `cause` means that the missed version has the lower timestamp. Every replica may have it.
inline bool is_timestamp_cause(const Cause* cause) {
  return cause == &cause::clock_skew || cause == &cause::clock_drift ||
         cause == &cause::timestamp_tie;
}

// The proof that a read of a register should have returned something newer.
struct MissedVersion {
  const Operation* proof;      // the write that was acknowledged, or the earlier read that saw it
  const CellVersion* version;  // what was missed
  PurgeEvidence purge;         // if a purged tombstone is the cause
  // For a write: an earlier read that propagated this version, or a newer one, to more replicas.
  const Operation* propagating_read = nullptr;
  // For a timestamp cause: the bounds of the missed version's timestamp.
  TimestampBounds timestamp;
};

Witness make_register_witness(CheckContext& context, const AnomalyKind& kind, const Cause* cause,
                              const MissedVersion& missed, const ObservedRead& observed_read);

}  // namespace faultline
