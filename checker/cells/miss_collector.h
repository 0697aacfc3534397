#pragma once

#include <algorithm>
#include <vector>

#include "checker/check_context.h"

namespace faultline {

// Collects the versions that one read missed. A read counts once for each anomaly kind, with its
// most severe miss. Of equally severe misses, the last one added is kept.
template <class Missed>
class MissCollector {
 public:
  struct MissRecord {
    const AnomalyKind* kind;
    const Cause* cause;
    Missed missed;
  };

  explicit MissCollector(const AnomalyCollector& collector) : collector_(collector) {}

  void add_miss(const AnomalyKind& kind, const Cause* cause, Missed missed) {
    const auto existing = std::ranges::find(misses_, &kind, &MissRecord::kind);
    if (existing == misses_.end()) {
      misses_.push_back({&kind, cause, missed});
    } else if (collector_.get_severity(kind, cause) >=
               collector_.get_severity(kind, existing->cause)) {
      *existing = {&kind, cause, missed};
    }
  }

  const std::vector<MissRecord>& get_misses() const { return misses_; }
  void clear() { misses_.clear(); }

 private:
  const AnomalyCollector& collector_;
  std::vector<MissRecord> misses_;
};

// Sets `witness.explanation` to the replica model's quorum arithmetic for `read` missing `proof`.
// `propagating_read`, if not null, is an earlier read that rules out what the consistency level of
// `proof` alone would allow.
inline void explain_miss(CheckContext& context, const Operation& proof,
                         const Operation* propagating_read, const Operation& read, Witness& witness,
                         ReplicatedStateKind kind = ReplicatedStateKind::cell) {
  if (propagating_read == nullptr) {
    witness.explanation = context.replicas.justify_miss(proof, read, kind).explanation;
    return;
  }
  witness.explanation = "Op " + std::to_string(propagating_read->index) +
                        " had already read it or something newer. " +
                        context.replicas.justify_miss(*propagating_read, read, kind).explanation;
  witness.ops.insert(std::ranges::upper_bound(witness.ops, propagating_read->index),
                     propagating_read->index);
}

}  // namespace faultline
