#pragma once

#include "checker/causes.h"
#include "checker/evidence/losses.h"
#include "topology/kv/ring.h"

namespace faultline::kv {

// Decides whether a read's quorum must include a replica that holds an acknowledged write.
class QuorumOverlapModel {
 public:
  // Throws InputError for settings that no run can have had.
  explicit QuorumOverlapModel(const History& history);

  const StoreConfig& get_rules() const { return rules_; }

  struct MissJustification {
    const Cause* cause;  // null if the read may not miss the write
    std::string explanation;
  };
  MissJustification justify_miss(const Operation& write, const Operation& read,
                                 bool is_not_found) const;

 private:
  // A join or a leave, until every node and client knew of it.
  struct MembershipChange {
    const NemesisOperation* action;
    Time converged_at;
  };

  NodeIds get_primaries(std::size_t ring, Key key) const;
  std::optional<MissJustification> justify_by_losses(const Operation& write, const Operation& read,
                                                     int overlap_count) const;
  std::optional<MissJustification> justify_by_moves(const Operation& write,
                                                    const Operation& read) const;

  StoreConfig rules_;
  bool is_drained_;  // all handoffs completed before the final reads
  NodeLosses losses_;
  NodeLosses lost_receipts_;
  std::vector<Ring> rings_;  // the first, and the one after each move
  std::vector<MembershipChange> moves_;
};

}  // namespace faultline::kv
