#include "checker/evidence/replica_model.h"

#include <algorithm>

#include "checker/evidence/holder_explanation.h"
#include "checker/evidence/split_cover.h"
#include "history/byte_pattern.h"
#include "topology/layout.h"

namespace faultline {
namespace {

constexpr LossScope no_losses{false, false, false};

}  // namespace

ReplicaModel::ReplicaModel(const History& history, const ClockModel& clocks,
                           const TombstoneModel& tombstones)
    : history_(history),
      behavior_(history.setup),
      rings_(history, behavior_.ring_delay),
      faults_(history, behavior_),
      holder_sets_(history, behavior_, rings_, faults_, clocks, tombstones) {
  const std::vector<std::string> names = list_datacenters(rings_.get_nodes());
  for (const NodeInfo& node : rings_.get_nodes()) {
    datacenters_.push_back(std::ranges::find(names, node.dc) - names.begin());
  }
}

const Cause* ReplicaModel::find_allowed_cause(const Operation& proof, const Operation& read,
                                              ReplicatedStateKind kind) {
  HolderQuery query{get_slots(read.key), proof, read, kind, no_losses};
  const Cause* level_cause = find_level_cause(query);
  // Most pairs have no event in between, and the levels decide.
  if (level_cause != nullptr) {
    if (holder_sets_.find_propagating_actions(proof.completion_time, read.invocation_time)
            .empty()) {
      return level_cause;
    }
    if (can_miss(query)) return level_cause;
  } else if (find_node_losses({proof.invocation_time, proof.completion_time, read.completion_time})
                 .empty() &&
             find_moves(read.key, proof.invocation_time, read.completion_time).empty()) {
    return nullptr;
  }

  query.scope = LossScope();
  if (!can_miss(query)) return nullptr;
  // The cause is the first kind of event that suffices, or else one that cannot be left out.
  const auto can_miss_with = [&](LossScope scope) {
    query.scope = scope;
    return can_miss(query);
  };
  if (can_miss_with({true, false, false})) return &cause::replica_lost;
  if (can_miss_with({false, true, false})) return &cause::unsynced_commit_log;
  if (can_miss_with({false, false, true})) return &cause::range_movement;
  return can_miss_with({false, true, true}) ? &cause::unsynced_commit_log : &cause::replica_lost;
}

CauseExplanation ReplicaModel::justify_miss(const Operation& proof, const Operation& read,
                                            ReplicatedStateKind kind) {
  const Cause* cause = find_allowed_cause(proof, read, kind);
  HolderQuery query{get_slots(read.key), proof, read, kind};
  if (is_weak_level(cause) || cause == &cause::read_repair_off) query.scope = no_losses;
  return {cause, explain_holders(holder_sets_, rings_, query, cause)};
}

bool ReplicaModel::can_miss(const HolderQuery& query) const {
  // This usually decides, and avoids a pass over every repair since the proof.
  if (!holder_sets_.can_miss(query, holder_sets_.make_proof_set(query))) return false;
  const std::vector<HolderSet> sets = holder_sets_.derive_sets(query);
  return std::all_of(sets.rbegin(), sets.rend() - 1, [&](const HolderSet& holders) {
    return holder_sets_.can_miss(query, holders);
  });
}

const Cause* ReplicaModel::find_level_cause(const HolderQuery& query) {
  const Operation& proof = query.proof;
  const Operation& read = query.read;
  const auto [entry, is_new] = level_causes_.try_emplace(
      {&query.slots, rings_.get_ring_at(read.completion_time), proof.level,
       get_datacenter(proof.node), read.level, get_datacenter(read.node),
       proof.is_read() && query.kind != ReplicatedStateKind::paxos});
  if (is_new) entry->second = compute_level_cause(query);
  return entry->second;
}

const Cause* ReplicaModel::compute_level_cause(const HolderQuery& query) const {
  const Operation& proof = query.proof;
  const Operation& read = query.read;
  if (proof.level == ConsistencyLevel::any) return &cause::hint_only;
  const std::size_t ring = rings_.get_ring_at(read.completion_time);
  if (compute_min_overlap(query.slots.compute_requirement(proof.level, proof.node, ring),
                          query.slots.compute_requirement(read.level, read.node, ring)) == 0) {
    const bool is_remote = get_datacenter(proof.node) != get_datacenter(read.node);
    const bool has_local_level = is_local(proof.level) || is_local(read.level);
    return is_remote && has_local_level ? &cause::local_levels : &cause::levels_do_not_overlap;
  }
  const bool is_unrepaired = holder_sets_.can_miss(query, holder_sets_.make_proof_set(query));
  return is_unrepaired ? &cause::read_repair_off : nullptr;
}

bool ReplicaModel::can_split(const Operation& first, const Operation& second,
                             const Operation& read) {
  const ReplicaSlots& slots = get_slots(read.key);
  const auto derive_holdings = [&](const Operation& proof) {
    const HolderQuery query{slots, proof, read};
    std::vector<std::vector<WriteHolders>> sets;
    for (const HolderSet& holders : holder_sets_.derive_sets(query)) {
      const PossiblyStaleSlots gaps = holder_sets_.find_gaps(query, holders);
      sets.emplace_back();
      for (const ReplicaRequirement& quotas : holders.alternatives) {
        sets.back().push_back({quotas, gaps.slots});
      }
    }
    return sets;
  };
  const std::vector<ReplicaRequirement> read_requirement =
      holder_sets_.compute_read_requirements({slots, first, read});
  const auto second_sets = derive_holdings(second);
  return std::ranges::all_of(
      derive_holdings(first), [&](const std::vector<WriteHolders>& first_set) {
        return std::ranges::all_of(second_sets, [&](const std::vector<WriteHolders>& second_set) {
          return can_cover(read_requirement, first_set, second_set);
        });
      });
}

std::optional<Time> ReplicaModel::find_full_replication_time(const Operation& proof, Time until) {
  const ReplicaSlots& slots = get_slots(proof.key);
  const Operation last_read{.invocation_time = until, .completion_time = until};
  for (const HolderSet& holders : holder_sets_.derive_sets({slots, proof, last_read})) {
    const Operation any_read{.invocation_time = holders.from, .completion_time = until};
    const HolderQuery query{
        .slots = slots, .proof = proof, .read = any_read, .is_any_reader = true};
    if (is_held_by_all(holders, slots.get_slots(rings_.get_ring_at(holders.to))) &&
        holder_sets_.find_gaps(query, holders).slots.empty()) {
      return holders.to;
    }
  }
  return std::nullopt;
}

std::vector<const NodeLoss*> ReplicaModel::find_replica_losses(Key key, const RetentionSpan& span) {
  std::vector<const NodeLoss*> losses = find_node_losses(span);
  std::erase_if(losses, [&](const NodeLoss* loss) {
    return get_slots(key).find_slots(loss->node, span.from, loss->action->end_time).empty();
  });
  return losses;
}

std::vector<SlotMove> ReplicaModel::find_moves(Key key, Time from, Time to) {
  std::vector<SlotMove> moves;
  for (const SlotMove& move : get_slots(key).get_moves()) {
    if (move.change->overlaps_interval(from, to)) moves.push_back(move);
  }
  return moves;
}

bool ReplicaModel::was_repaired(Key key, Time from, Time to) {
  return std::ranges::any_of(holder_sets_.find_propagating_actions(from, to),
                             [&](const NemesisOperation* action) {
                               return action->name == action::repair && action->end_time <= to &&
                                      holder_sets_.is_covered(get_slots(key), *action);
                             });
}

std::span<const NodeId> ReplicaModel::get_replicas(Key key, Time time) const {
  return rings_.get_replicas(compute_token(key), rings_.get_ring_at(time));
}

bool ReplicaModel::is_weak_level(const Cause* cause) {
  return cause == &cause::levels_do_not_overlap || cause == &cause::local_levels ||
         cause == &cause::hint_only;
}

Token ReplicaModel::compute_token(Key key) const {
  return compute_murmur3_token(make_partition_key(history_.setup.key_pattern, key));
}

const ReplicaSlots& ReplicaModel::get_slots(Key key) {
  if (last_slots_ == nullptr || key != last_key_) {
    const Token token = compute_token(key);
    last_slots_ =
        &slots_by_range_.try_emplace(rings_.get_range_index(token), rings_, token).first->second;
    last_key_ = key;
  }
  return *last_slots_;
}

}  // namespace faultline
