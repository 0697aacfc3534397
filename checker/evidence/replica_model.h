#pragma once

#include <map>
#include <string>
#include <tuple>

#include "checker/causes.h"
#include "checker/evidence/holder_sets.h"

namespace faultline {

// A cause with its explanation or, if `cause` is null, the explanation of why no cause applies.
struct CauseExplanation {
  const Cause* cause = nullptr;
  std::string explanation;
};

// The model of what replicas hold, shared by all checks of the Cassandra workloads.
//
// A proof is a successful operation that wrote or returned a version. Its acknowledgements put the
// version on some replicas, and so do later repairs and hint drains. Losses and range movements
// remove it. A read may miss the version only if it can succeed on replicas that may all lack it.
class ReplicaModel {
 public:
  // Keeps references to all arguments.
  ReplicaModel(const History& history, const ClockModel& clocks, const TombstoneModel& tombstones);
  ReplicaModel(const ReplicaModel&) = delete;

  // The cause that allows `read` to miss the version that `proof` wrote or returned, or nullptr.
  const Cause* find_allowed_cause(const Operation& proof, const Operation& read,
                                  ReplicatedStateKind kind = ReplicatedStateKind::cell);
  // Like `find_allowed_cause`, with the quorum arithmetic as text. Much slower.
  CauseExplanation justify_miss(const Operation& proof, const Operation& read,
                                ReplicatedStateKind kind = ReplicatedStateKind::cell);
  // Whether `read` can succeed on replicas of which each lacks `first` or `second`.
  bool can_split(const Operation& first, const Operation& second, const Operation& read);
  // The earliest time from which every replica surely held `proof`'s version, up to `until`.
  std::optional<Time> find_full_replication_time(const Operation& proof, Time until);

  // The losses of `key`'s replicas that can have removed what they applied in `span`.
  std::vector<const NodeLoss*> find_replica_losses(Key key, const RetentionSpan& span);
  // The same for all nodes, which keep batchlogs, hints and the rows of views.
  std::vector<const NodeLoss*> find_node_losses(const RetentionSpan& span) const {
    return holder_sets_.get_losses().find(span);
  }
  // The moves of `key`'s slots that were under way at some time in [from, to].
  std::vector<SlotMove> find_moves(Key key, Time from, Time to);
  // Whether a repair of `key` succeeded within [from, to].
  bool was_repaired(Key key, Time from, Time to);
  std::span<const NodeId> get_replicas(Key key, Time time) const;

  // Whether `cause` means only that the consistency levels involve too few replicas.
  static bool is_weak_level(const Cause* cause);
  std::size_t get_datacenter(NodeId node) const { return datacenters_[node]; }
  const ServerBehavior& get_behavior() const { return behavior_; }
  const FaultIntervals& get_faults() const { return faults_; }
  const RingHistory& get_rings() const { return rings_; }

 private:
  Token compute_token(Key key) const;
  const ReplicaSlots& get_slots(Key key);
  bool can_miss(const HolderQuery& query) const;
  const Cause* find_level_cause(const HolderQuery& query);
  const Cause* compute_level_cause(const HolderQuery& query) const;

  const History& history_;
  const ServerBehavior behavior_;
  const RingHistory rings_;
  const FaultIntervals faults_;
  const HolderSets holder_sets_;
  std::vector<std::size_t> datacenters_;  // by node

  std::map<std::size_t, ReplicaSlots> slots_by_range_;
  Key last_key_ = 0;
  const ReplicaSlots* last_slots_ = nullptr;
  // By range and ring, each operation's level and datacenter, and whether the proof repairs as a
  // read does. Only looked up, never iterated.
  std::map<std::tuple<const ReplicaSlots*, std::size_t, ConsistencyLevel, std::size_t,
                      ConsistencyLevel, std::size_t, bool>,
           const Cause*>
      level_causes_;
};

}  // namespace faultline
