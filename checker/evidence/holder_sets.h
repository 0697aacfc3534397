#pragma once

#include <optional>
#include <vector>

#include "checker/evidence/fault_intervals.h"
#include "checker/evidence/losses.h"
#include "checker/evidence/replica_slots.h"
#include "checker/evidence/tombstones.h"

namespace faultline {

// The kind of replicated state, which determines the mechanisms that propagate it.
enum class ReplicatedStateKind : std::uint8_t {
  cell,     // a plain write: hints, repair and streaming carry it
  counter,  // the same, but an unknown replica leads the write and keeps its hints
  commit,   // the data of an LWT: repair and streaming carry it
  paxos,    // promises and proposals: nothing carries them
};

// Which events are taken to remove data from slots.
struct LossScope {
  bool total_losses = true;
  bool unsynced_losses = true;
  bool range_movements = true;
};

// Asks whether `read` must observe the version that the earlier `proof` wrote or returned.
struct HolderQuery {
  const ReplicaSlots& slots;
  const Operation& proof;
  const Operation& read;
  ReplicatedStateKind kind = ReplicatedStateKind::cell;
  LossScope scope;
  // Considers every node's view of the ring, not only that of the read's coordinator.
  bool is_any_reader = false;
};

// Slots that surely received a version, or a newer one, at some time in [from, to].
struct HolderSet {
  // The holders satisfy one of these. There are several while the ring is uncertain.
  std::vector<ReplicaRequirement> alternatives;
  Time from;
  Time to;
  const NemesisOperation* origin = nullptr;  // a repair or a hint drain; null for the proof itself
};

// Why a read may find nothing in a slot that moved.
enum class RangeMovementLossReason : std::uint8_t {
  not_streamed,         // the move failed, or does not carry this kind of state
  read_repair_skipped,  // read repair does not write to a pending replica
  writer_unaware,       // the write may not have gone to the pending replica
  reader_behind,        // the write may have used the new ring, and the read the old one
};

// The slots of a `HolderSet` that may lack the version when the read queries them, and the reasons.
struct PossiblyStaleSlots {
  std::vector<Slot> slots;
  std::vector<const NodeLoss*> losses;
  std::vector<std::pair<const SlotMove*, RangeMovementLossReason>> moves;
};

// Why a drain does not prove that every replica got a write.
enum class HintLossReason : std::uint8_t { none, not_stored, expired, lost_with_coordinator };

// Derives from a history which slots surely hold a version at a later time.
class HolderSets {
 public:
  // Keeps references to all arguments.
  HolderSets(const History& history, const ServerBehavior& behavior, const RingHistory& rings,
             const FaultIntervals& faults, const ClockModel& clocks,
             const TombstoneModel& tombstones);

  HolderSet make_proof_set(const HolderQuery& query) const;
  // Returns the proof's set, then one for each repair and drain that propagated the version before
  // the read.
  std::vector<HolderSet> derive_sets(const HolderQuery& query) const;
  PossiblyStaleSlots find_gaps(const HolderQuery& query, const HolderSet& holders) const;
  // The read's requirement on each ring that it can have used.
  std::vector<ReplicaRequirement> compute_read_requirements(const HolderQuery& query) const;
  // Whether the read can succeed on slots that all lack the version.
  bool can_miss(const HolderQuery& query, const HolderSet& holders) const;

  // The successful repairs and drains that began in [from, to].
  std::span<const NemesisOperation* const> find_propagating_actions(Time from, Time to) const;
  // Whether `repair` covered the range while its replicas were not changing.
  bool is_covered(const ReplicaSlots& slots, const NemesisOperation& repair) const;
  HintLossReason find_hint_gap(const Operation& write, const NemesisOperation& drain) const;
  const NodeLosses& get_losses() const { return losses_; }

 private:
  void remove_down_replicas(const HolderQuery& query, std::size_t ring, ReplicaQuota& quota) const;
  HolderSet make_full_set(const HolderQuery& query, const NemesisOperation& origin,
                          Time from) const;
  bool has_repair_source(const HolderQuery& query, const std::vector<HolderSet>& sets,
                         const NemesisOperation& repair) const;
  std::vector<std::size_t> find_rings(const HolderQuery& query, const Operation& op,
                                      bool is_any_node) const;
  void add_losses(const HolderQuery& query, const HolderSet& holders,
                  PossiblyStaleSlots& gaps) const;
  std::optional<RangeMovementLossReason> find_move_gap(const HolderQuery& query,
                                                       const HolderSet& holders,
                                                       const SlotMove& move) const;
  std::optional<RangeMovementLossReason> find_paxos_gap(const HolderQuery& query,
                                                        const SlotMove& move) const;

  const ServerBehavior& behavior_;
  const RingHistory& rings_;
  const FaultIntervals& faults_;
  const ClockModel& clocks_;
  const TombstoneModel& tombstones_;
  NodeLosses losses_;
  NodeLosses hint_losses_;
  std::vector<const NemesisOperation*> propagating_actions_;  // sorted by start time
};

// Whether each of `slots` surely received the version.
bool is_held_by_all(const HolderSet& holders, const std::vector<Slot>& slots);

}  // namespace faultline
