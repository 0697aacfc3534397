#include "checker/evidence/holder_explanation.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/text.h"

namespace faultline {
namespace {

class HolderExplainer {
 public:
  HolderExplainer(const HolderSets& holder_sets, const RingHistory& rings, const HolderQuery& query)
      : holder_sets_(holder_sets),
        query_(query),
        ring_(rings.get_ring_at(query.read.completion_time)),
        sets_(holder_sets.derive_sets(query)),
        read_requirement_(
            query.slots.compute_requirement(query.read.level, query.read.node, ring_)) {}

  std::string explain_violation() const {
    const auto unmissable = std::ranges::find_if(
        sets_, [&](const HolderSet& holders) { return !holder_sets_.can_miss(query_, holders); });
    const HolderSet& holders = unmissable == sets_.end() ? sets_.front() : *unmissable;
    const PossiblyStaleSlots gaps = holder_sets_.find_gaps(query_, holders);
    const int shared_count =
        compute_min_overlap(holders.alternatives.back(), read_requirement_, gaps.slots);
    return fmt::format("{}: they share at least {}{}, so nothing allows this.",
                       format_arithmetic(holders),
                       format_count(std::max(shared_count, 1), "replica"),
                       gaps.slots.empty() ? "" : " besides any that lost data or moved");
  }

  std::string explain_levels(const Cause* cause) const {
    const std::string arithmetic = format_arithmetic(sets_.front());
    if (cause == &cause::read_repair_off) {
      return "With read_repair = 'NONE' a read repairs no replica. " + arithmetic + ".";
    }
    return arithmetic + ": they need not overlap.";
  }

  std::string explain_hints() const {
    HintLossReason gap = HintLossReason::none;
    for (const NemesisOperation* action : holder_sets_.find_propagating_actions(
             query_.proof.completion_time, query_.read.invocation_time)) {
      if (action->name == action::drain) gap = holder_sets_.find_hint_gap(query_.proof, *action);
    }
    std::string reason = "hints had not been drained before the read";
    if (gap == HintLossReason::not_stored)
      reason = "the hint settings do not ensure that one was stored";
    if (gap == HintLossReason::expired) reason = "the hint may have expired with gc_grace_seconds";
    if (gap == HintLossReason::lost_with_coordinator) {
      reason = format_node_name(query_.proof.node) + " may have lost its hints";
    }
    return fmt::format(
        "At ANY a hint on the coordinator is enough, so no replica need have had the write, and "
        "{}.",
        reason);
  }

  std::string explain_losses() const {
    std::vector<std::string> events;
    const auto add_event = [&](std::string event) {
      if (!contains(events, event)) events.push_back(std::move(event));
    };
    // Without the losses, a repair or a drain may have given further sets.
    HolderQuery lossless = query_;
    lossless.scope = {false, false, false};
    std::vector<HolderSet> sets = holder_sets_.derive_sets(lossless);
    sets.front() = sets_.front();
    for (const HolderSet& holders : sets) {
      const PossiblyStaleSlots gaps = holder_sets_.find_gaps(query_, holders);
      for (const NodeLoss* loss : gaps.losses) add_event(format_loss(*loss) + ".");
      for (const auto& [move, gap] : gaps.moves) {
        add_event(fmt::format("{}, and {}.", format_move(*move), format_move_gap(gap)));
      }
    }
    if (events.empty()) events.emplace_back("The key's replicas changed in between.");
    constexpr std::size_t max_events = 6;
    if (events.size() > max_events) events.resize(max_events);
    return fmt::format("{}. {} So the queried replicas can all have lacked it.",
                       format_arithmetic(sets_.front()), join_text(events, " "));
  }

 private:
  // "2 of n1, n2, n3 and 2 of n4, n5, n6", by the nodes that have those slots at the read.
  std::string format_quotas(const ReplicaRequirement& requirement) const {
    std::vector<std::string> quotas;
    for (const ReplicaQuota& quota : requirement) {
      quotas.push_back(fmt::format("{} of {}", quota.required_count,
                                   format_node_list(query_.slots.get_nodes(quota.nodes, ring_))));
    }
    return join_text(quotas, " and ");
  }

  std::string format_arithmetic(const HolderSet& holders) const {
    const Operation& proof = query_.proof;
    std::string subject = "The " + std::string(get_name(proof.function));
    if (proof.is_read()) subject = "The version that the first read returned";
    if (query_.kind == ReplicatedStateKind::commit)
      subject = fmt::format("The data of op {}", proof.index);
    if (query_.kind == ReplicatedStateKind::paxos)
      subject = fmt::format("The Paxos state of op {}", proof.index);
    std::string reader = proof.is_read() ? "the second read" : "the read";
    if (query_.kind == ReplicatedStateKind::paxos || query_.kind == ReplicatedStateKind::commit) {
      reader = fmt::format("op {}", query_.read.index);
    }
    const std::string held = format_quotas(holders.alternatives.back());
    if (holders.origin == nullptr) {
      return fmt::format("{} is guaranteed to be on only {}, and {} queries {}", subject, held,
                         reader, format_quotas(read_requirement_));
    }
    return fmt::format("{} was on {} after the {} that ended at {}, and {} queries {}", subject,
                       held, holders.origin->name == action::repair ? "repair" : "hint drain",
                       format_duration(holders.origin->end_time), reader,
                       format_quotas(read_requirement_));
  }

  std::string format_move_gap(RangeMovementLossReason gap) const {
    switch (gap) {
      case RangeMovementLossReason::not_streamed:
        return query_.kind == ReplicatedStateKind::paxos ? "Paxos state is not streamed"
                                                         : "its data need not have been streamed";
      case RangeMovementLossReason::read_repair_skipped:
        return "read repair does not write to a pending replica";
      case RangeMovementLossReason::writer_unaware:
        return "the write may have reached only the old replica after streaming had begun";
      case RangeMovementLossReason::reader_behind:
        return fmt::format("{} may have used the new ring while {} still used the old one",
                           format_node_name(query_.proof.node), format_node_name(query_.read.node));
    }
    return {};
  }

  const HolderSets& holder_sets_;
  const HolderQuery& query_;
  std::size_t ring_;
  std::vector<HolderSet> sets_;
  ReplicaRequirement read_requirement_;
};

}  // namespace

std::string explain_holders(const HolderSets& holder_sets, const RingHistory& rings,
                            const HolderQuery& query, const Cause* cause) {
  const HolderExplainer explainer(holder_sets, rings, query);
  if (cause == nullptr) return explainer.explain_violation();
  if (cause == &cause::hint_only) return explainer.explain_hints();
  if (cause == &cause::replica_lost || cause == &cause::unsynced_commit_log ||
      cause == &cause::range_movement) {
    return explainer.explain_losses();
  }
  return explainer.explain_levels(cause);
}

std::string format_move(const SlotMove& move) {
  const NemesisOperation& action = *move.change->action;
  return fmt::format("The {} of {} moved the key{}{}", action.name, format_node_list(action.nodes),
                     move.source ? " from " + format_node_name(*move.source) : "",
                     move.destination ? " to " + format_node_name(*move.destination) : "");
}

}  // namespace faultline
