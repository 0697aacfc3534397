#pragma once

#include <cstdint>
#include <vector>

#include "checker/check_context.h"

namespace faultline {

// An operation of a witness that saw the effect of a write.
struct WriteObservation {
  const Operation* observer;
  const Operation* write;
};

// A set of operations that has no serial order.
struct SerialViolation {
  const AnomalyKind* kind;
  Witness witness;                             // its `ops` and `edges` hold history indexes
  std::vector<const Operation*> operations;    // parallel to `witness.ops`
  std::vector<WriteObservation> observations;  // that the proof rests on
  CauseExplanation justification;
};

// What the checks of conditional operations know about one key's Paxos rounds.
class SerialOrder {
 public:
  // An allowed violation can mask a forbidden one. A check therefore relaxes one operation of each
  // violation and runs again, at most this often per key.
  static constexpr int max_rechecks = 64;

  SerialOrder(CheckContext& context, KeyOperations operations)
      : context_(context), operations_(operations) {}

  // Whether `op` completed a Paxos round: it is `ok`, or its condition was false.
  bool is_decided(const Operation& op) const;
  // The event index by which `op` has taken effect, if it ever does, or `unbounded`.
  //
  // A write that its coordinator abandoned has no round in progress. Any later successful round
  // first completes or supersedes its proposal, so it precedes all operations that are invoked
  // later.
  std::int64_t get_deadline(const Operation& op) const;

  // `witness` identifies its operations by their indexes in `checked`.
  static SerialViolation make_violation(const AnomalyKind& kind, Witness witness,
                                        const std::vector<const Operation*>& checked);
  // Fills in `violation.justification`.
  void justify_violation(SerialViolation& violation);
  void report_violation(const SerialViolation& violation, std::uint64_t count = 1);

 private:
  CauseExplanation find_local_rounds(Time until) const;
  CauseExplanation justify_pair(const SerialViolation& violation, const Operation& earlier,
                                const Operation& later, Time until);
  const Operation* find_reproposal(const SerialViolation& violation, const Operation& earlier,
                                   const Operation& later);
  bool may_be_uncommitted(const Operation& write, const Operation& later);
  Operation make_round(const Operation& op, Time until) const;
  std::string explain_bounds(const std::vector<const Operation*>& involved) const;

  CheckContext& context_;
  KeyOperations operations_;
};

}  // namespace faultline
