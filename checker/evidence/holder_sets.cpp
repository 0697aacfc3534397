#include "checker/evidence/holder_sets.h"

#include <algorithm>

#include "base/contains.h"

namespace faultline {
namespace {

// Where time is real, a cluster can have hints from before the history began.
constexpr Duration max_earlier_hint_age = 1h;

RingChange::NodeView get_view(const RingChange& change, const Operation& op, bool is_any_node) {
  return is_any_node ? change.slowest : change.get_view(op.node);
}

// Without read repair, only the one replica that returned the version need have it.
ReplicaRequirement reduce_to_one_replica(const ReplicaRequirement& read_requirement) {
  ReplicaQuota any_one{.required_count = 1};
  for (const ReplicaQuota& quota : read_requirement) {
    any_one.nodes.insert(any_one.nodes.end(), quota.nodes.begin(), quota.nodes.end());
  }
  return {any_one};
}

void add_slot(PossiblyStaleSlots& gaps, Slot slot) {
  if (!contains(gaps.slots, slot)) gaps.slots.push_back(slot);
}

}  // namespace

bool is_held_by_all(const HolderSet& holders, const std::vector<Slot>& slots) {
  return std::ranges::all_of(holders.alternatives, [&](const ReplicaRequirement& quotas) {
    return std::ranges::all_of(slots, [&](Slot slot) {
      return std::ranges::any_of(quotas, [&](const ReplicaQuota& quota) {
        return quota.required_count >= std::ssize(quota.nodes) && contains(quota.nodes, slot);
      });
    });
  });
}

HolderSets::HolderSets(const History& history, const ServerBehavior& behavior,
                       const RingHistory& rings, const FaultIntervals& faults,
                       const ClockModel& clocks, const TombstoneModel& tombstones)
    : behavior_(behavior),
      rings_(rings),
      faults_(faults),
      clocks_(clocks),
      tombstones_(tombstones),
      losses_(history, behavior.commit_log_windows),
      hint_losses_(history, behavior.hint_windows) {
  for (const NemesisOperation& action : history.actions) {
    if (action.succeeded && (action.name == action::repair || action.name == action::drain)) {
      propagating_actions_.push_back(&action);
    }
  }
}

std::vector<HolderSet> HolderSets::derive_sets(const HolderQuery& query) const {
  std::vector<HolderSet> sets{make_proof_set(query)};
  if (query.kind == ReplicatedStateKind::paxos) return sets;
  const Operation& proof = query.proof;
  for (const NemesisOperation* action :
       find_propagating_actions(proof.completion_time, query.read.invocation_time)) {
    if (action->end_time > query.read.invocation_time) continue;
    if (action->name == action::drain) {
      const bool is_hinted =
          query.kind == ReplicatedStateKind::cell && !proof.is_read() && proof.is_ok();
      if (is_hinted && find_hint_gap(proof, *action) == HintLossReason::none) {
        sets.push_back(make_full_set(query, *action, proof.invocation_time));
      }
    } else if (is_covered(query.slots, *action) && has_repair_source(query, sets, *action)) {
      sets.push_back(make_full_set(query, *action, action->start_time));
    }
  }
  return sets;
}

std::span<const NemesisOperation* const> HolderSets::find_propagating_actions(Time from,
                                                                              Time to) const {
  const auto first =
      std::ranges::lower_bound(propagating_actions_, from, {}, &NemesisOperation::start_time);
  const auto last = std::ranges::upper_bound(first, propagating_actions_.end(), to, {},
                                             &NemesisOperation::start_time);
  return {first, last};
}

HolderSet HolderSets::make_proof_set(const HolderQuery& query) const {
  const Operation& proof = query.proof;
  HolderSet holders{.from = proof.invocation_time, .to = proof.completion_time};
  const bool is_unrepaired =
      proof.is_read() && !behavior_.has_read_repair && query.kind != ReplicatedStateKind::paxos;
  for (const std::size_t ring :
       find_rings(query, proof, query.kind == ReplicatedStateKind::counter)) {
    ReplicaRequirement read_requirement =
        query.slots.compute_requirement(proof.level, proof.node, ring);
    if (query.scope.total_losses || query.scope.unsynced_losses) {
      for (ReplicaQuota& quota : read_requirement) remove_down_replicas(query, ring, quota);
    }
    holders.alternatives.push_back(is_unrepaired ? reduce_to_one_replica(read_requirement)
                                                 : std::move(read_requirement));
  }
  return holders;
}

// A replica that was down acknowledged nothing, so the quota was met by the others.
void HolderSets::remove_down_replicas(const HolderQuery& query, std::size_t ring,
                                      ReplicaQuota& quota) const {
  std::vector<Slot> live_slots = quota.nodes;
  std::erase_if(live_slots, [&](Slot slot) {
    const NodeId node = query.slots.get_nodes({slot}, ring).front();
    return faults_.was_down(node, query.proof.invocation_time, query.proof.completion_time);
  });
  if (std::ssize(live_slots) >= quota.required_count) quota.nodes = std::move(live_slots);
}

HolderSet HolderSets::make_full_set(const HolderQuery& query, const NemesisOperation& origin,
                                    Time from) const {
  ReplicaQuota all{query.slots.get_slots(rings_.get_ring_at(origin.end_time))};
  all.required_count = static_cast<int>(all.nodes.size());
  return {{ReplicaRequirement{std::move(all)}}, from, origin.end_time, &origin};
}

bool HolderSets::is_covered(const ReplicaSlots& slots, const NemesisOperation& repair) const {
  const auto is_concurrent = [&](const SlotMove& move) {
    return move.change->overlaps_interval(repair.start_time, repair.end_time);
  };
  const auto is_replica = [&](NodeId node) {
    const std::size_t ring = rings_.get_ring_at(repair.start_time);
    return contains(slots.get_nodes(slots.get_slots(ring), ring), node);
  };
  return std::ranges::none_of(slots.get_moves(), is_concurrent) &&
         (repair.nodes.empty() || std::ranges::any_of(repair.nodes, is_replica));
}

// A repair is a read at ALL that writes back what it finds.
bool HolderSets::has_repair_source(const HolderQuery& query, const std::vector<HolderSet>& sets,
                                   const NemesisOperation& repair) const {
  const Operation read{.invocation_time = repair.start_time,
                       .completion_time = repair.end_time,
                       .level = ConsistencyLevel::all};
  const HolderQuery by_repair{query.slots, query.proof, read, query.kind, query.scope, true};
  return std::any_of(sets.rbegin(), sets.rend(), [&](const HolderSet& holders) {
    return holders.to <= repair.start_time && !can_miss(by_repair, holders);
  });
}

HintLossReason HolderSets::find_hint_gap(const Operation& write,
                                         const NemesisOperation& drain) const {
  const Time hinted_by =
      write.completion_time + behavior_.write_timeout + behavior_.scheduling_margin;
  const Duration max_downtime = hinted_by + clocks_.get_max_disagreement() +
                                (behavior_.scheduling_margin > 0s ? max_earlier_hint_age : 0s);
  if (max_downtime >= behavior_.hint_window || hinted_by > drain.start_time)
    return HintLossReason::not_stored;
  if (tombstones_.may_miss_replay(write, drain.end_time)) return HintLossReason::expired;

  const auto losses =
      hint_losses_.find({write.invocation_time, write.completion_time, drain.end_time});
  const bool has_left = std::ranges::any_of(rings_.get_changes(), [&](const RingChange& change) {
    return change.action->name == action::decommission &&
           contains(change.action->nodes, write.node) &&
           change.overlaps_interval(write.invocation_time, drain.end_time);
  });
  if (has_left || contains(losses, write.node, &NodeLoss::node) ||
      faults_.has_disk_fault(write.node, write.invocation_time, drain.end_time)) {
    return HintLossReason::lost_with_coordinator;
  }
  return HintLossReason::none;
}

std::vector<std::size_t> HolderSets::find_rings(const HolderQuery& query, const Operation& op,
                                                bool is_any_node) const {
  if (!query.scope.range_movements || query.slots.get_moves().empty()) {
    return {rings_.get_ring_at(query.read.completion_time)};
  }
  const std::span<const RingChange> changes = rings_.get_changes();
  std::vector<std::size_t> rings;
  for (std::size_t ring = 0; ring <= changes.size(); ++ring) {
    const bool may_be_known =
        ring == 0 ||
        (changes[ring - 1].streaming_from <= op.completion_time &&
         get_view(changes[ring - 1], op, is_any_node).may_know_new_ring <= op.completion_time);
    const bool is_superseded =
        ring < changes.size() &&
        get_view(changes[ring], op, is_any_node).knows_new_ring < op.invocation_time;
    if (may_be_known && !is_superseded) rings.push_back(ring);
  }
  // Only a history that contradicts itself leaves none.
  if (rings.empty()) rings.push_back(rings_.get_ring_at(op.invocation_time));
  return rings;
}

std::vector<ReplicaRequirement> HolderSets::compute_read_requirements(
    const HolderQuery& query) const {
  std::vector<ReplicaRequirement> alternatives;
  for (const std::size_t ring : find_rings(query, query.read, query.is_any_reader)) {
    alternatives.push_back(
        query.slots.compute_requirement(query.read.level, query.read.node, ring));
  }
  return alternatives;
}

bool HolderSets::can_miss(const HolderQuery& query, const HolderSet& holders) const {
  const PossiblyStaleSlots gaps = find_gaps(query, holders);
  for (const ReplicaRequirement& read_requirement : compute_read_requirements(query)) {
    for (const ReplicaRequirement& held : holders.alternatives) {
      if (compute_min_overlap(held, read_requirement, gaps.slots) == 0) return true;
    }
  }
  return false;
}

PossiblyStaleSlots HolderSets::find_gaps(const HolderQuery& query, const HolderSet& holders) const {
  PossiblyStaleSlots gaps;
  for (const SlotMove& move : query.slots.get_moves()) {
    if (!query.scope.range_movements) break;
    if (const std::optional<RangeMovementLossReason> gap = find_move_gap(query, holders, move)) {
      gaps.moves.emplace_back(&move, *gap);
      add_slot(gaps, move.slot);
    }
  }
  add_losses(query, holders, gaps);
  return gaps;
}

void HolderSets::add_losses(const HolderQuery& query, const HolderSet& holders,
                            PossiblyStaleSlots& gaps) const {
  std::vector<const NodeLoss*> losses =
      losses_.find({holders.from, holders.to, query.read.completion_time});
  std::erase_if(losses, [&](const NodeLoss* loss) {
    return !(loss->is_total() ? query.scope.total_losses : query.scope.unsynced_losses) ||
           query.slots.find_slots(loss->node, loss->action->start_time, loss->action->end_time)
               .empty();
  });
  for (std::size_t index = 0; index < losses.size(); ++index) {
    const NemesisOperation& action = *losses[index]->action;
    const std::vector<Slot> lost_slots =
        query.slots.find_slots(losses[index]->node, action.start_time, action.end_time);
    // A replacement streams from any one other replica, so it is sure only of what all those hold.
    std::vector<Slot> sources = query.slots.get_slots(rings_.get_ring_at(action.start_time));
    std::erase_if(sources, [&](Slot slot) { return contains(lost_slots, slot); });
    const bool is_alone =
        index + 1 == losses.size() || losses[index + 1]->action->start_time > action.end_time;
    if (action.name == action::replace && action.succeeded &&
        query.kind != ReplicatedStateKind::paxos && action.nodes.size() == 1 &&
        holders.to < action.start_time && gaps.slots.empty() && is_alone && !sources.empty() &&
        is_held_by_all(holders, sources)) {
      continue;
    }
    gaps.losses.push_back(losses[index]);
    for (const Slot slot : lost_slots) add_slot(gaps, slot);
  }
}

// A round that knows of the move needs a majority of the old and the new replicas together. Of an
// odd number of replicas, that holds a majority of either ring.
std::optional<RangeMovementLossReason> HolderSets::find_paxos_gap(const HolderQuery& query,
                                                                  const SlotMove& move) const {
  const auto may_use_old_ring = [&](const Operation& op) {
    return move.change->get_view(op.node).knows_of_move >= op.invocation_time;
  };
  const auto may_use_new_ring = [&](const Operation& op) {
    return move.change->get_view(op.node).may_know_new_ring <= op.completion_time;
  };
  const Layout& nodes = rings_.get_nodes();
  const ReplicaRequirement participants = query.slots.compute_requirement(
      query.read.level, query.read.node, rings_.get_ring_at(query.read.completion_time));
  if (participants.front().nodes.size() % 2 == 0 ||
      nodes[*move.source].dc != nodes[*move.destination].dc ||
      (may_use_old_ring(query.proof) && may_use_new_ring(query.read)) ||
      (may_use_new_ring(query.proof) && may_use_old_ring(query.read))) {
    return RangeMovementLossReason::not_streamed;
  }
  return std::nullopt;
}

// The destination streams what the source holds, and a write that knows of the move waits for one
// more replica. So only what arrives once streaming may have begun can be on one side alone.
std::optional<RangeMovementLossReason> HolderSets::find_move_gap(const HolderQuery& query,
                                                                 const HolderSet& holders,
                                                                 const SlotMove& move) const {
  const RingChange& change = *move.change;
  if (!change.overlaps_interval(holders.from, query.read.completion_time)) return std::nullopt;
  if (!move.is_streamed ||
      (change.action->name == action::join && !behavior_.has_consistent_joins)) {
    return RangeMovementLossReason::not_streamed;
  }
  if (query.kind == ReplicatedStateKind::paxos) return find_paxos_gap(query, move);
  if (holders.to < change.streaming_from) return std::nullopt;
  if (holders.origin != nullptr) return RangeMovementLossReason::writer_unaware;

  const RingChange::NodeView writer =
      get_view(change, query.proof, query.kind == ReplicatedStateKind::counter);
  const RingChange::NodeView reader = get_view(change, query.read, query.is_any_reader);
  if (writer.knows_new_ring >= holders.from &&
      reader.may_know_new_ring <= query.read.completion_time) {
    if (query.proof.is_read()) return RangeMovementLossReason::read_repair_skipped;
    // A local level does not wait for a pending replica in another datacenter.
    const Layout& nodes = rings_.get_nodes();
    if (writer.knows_of_move >= holders.from ||
        nodes[*move.source].dc != nodes[*move.destination].dc) {
      return RangeMovementLossReason::writer_unaware;
    }
  }
  if (writer.may_know_new_ring <= holders.to &&
      reader.knows_new_ring >= query.read.invocation_time) {
    return RangeMovementLossReason::reader_behind;
  }
  return std::nullopt;
}

}  // namespace faultline
