#include "checker/paxos/serial_order.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/contains.h"
#include "checker/budget.h"
#include "checker/evidence/witness_format.h"
#include "history/error_names.h"

namespace faultline {
namespace {

// Coordinators read the date in milliseconds.
constexpr Timestamp ballot_resolution = 1000;

// Whether the coordinator ended `op`'s round without a decision. After a client timeout or a lost
// connection, the coordinator may not even have started it.
bool is_abandoned_by_coordinator(const History& history, const Operation& op) {
  const std::string_view error = history.get_error(op);
  return op.outcome == Outcome::info &&
         (error == error_name::write_timeout || error == error_name::cas_write_unknown ||
          error == error_name::unavailable);
}

ConsistencyLevel get_serial_level(const Operation& op) {
  return op.is_read() ? op.level : op.serial;
}

// What the operation's data went to or came from: a quorum if it only read, else its commit.
Operation make_data_access(Operation round, const Operation& op, bool is_later) {
  const bool is_commit = !is_later && !op.is_read() && op.is_ok();
  const ConsistencyLevel quorum =
      is_local(round.level) ? ConsistencyLevel::local_quorum : ConsistencyLevel::quorum;
  round.level = is_commit ? op.level : quorum;
  if (!is_commit) round.function = OperationFunction::read;
  return round;
}

bool is_read_only(const Operation& op) { return op.is_read() || op.outcome == Outcome::fail; }

// Whether `op` saw `write`, and left it in place.
bool has_only_read(const SerialViolation& violation, const Operation& op, const Operation& write) {
  return is_read_only(op) &&
         std::ranges::any_of(violation.observations, [&](const WriteObservation& observation) {
           return observation.observer == &op && observation.write == &write;
         });
}

// Whether `later` depends on the key's data, and need not have seen what `earlier` wrote or saw.
bool may_have_missed(const SerialViolation& violation, const Operation& earlier,
                     const Operation& later) {
  if (later.function == OperationFunction::write || later.function == OperationFunction::append)
    return false;
  return std::ranges::none_of(violation.observations, [&](const WriteObservation& observation) {
    const Operation& write = *observation.write;
    if (observation.observer != &later) return false;
    if (&write == &earlier) return true;
    if (write.function == OperationFunction::append) return false;
    return write.invocation_time > earlier.completion_time ||
           has_only_read(violation, earlier, write);
  });
}

}  // namespace

bool SerialOrder::is_decided(const Operation& op) const {
  return op.is_ok() || context_.history.get_error(op) == not_applied;
}

std::int64_t SerialOrder::get_deadline(const Operation& op) const {
  const bool is_open =
      op.outcome == Outcome::info && !is_abandoned_by_coordinator(context_.history, op);
  return is_open ? unbounded : op.end_index;
}

SerialViolation SerialOrder::make_violation(const AnomalyKind& kind, Witness witness,
                                            const std::vector<const Operation*>& checked) {
  std::vector<const Operation*> operations;
  for (std::uint64_t& op : witness.ops) op = operations.emplace_back(checked[op])->index;
  for (WitnessEdge& edge : witness.edges) {
    edge.from = checked[edge.from]->index;
    edge.to = checked[edge.to]->index;
  }
  return {&kind, std::move(witness), std::move(operations)};
}

void SerialOrder::report_violation(const SerialViolation& violation, std::uint64_t count) {
  const Key key = operations_.front()->key;
  Witness witness = violation.witness;
  witness.text = fmt::format("On {}: {}", format_key(key), witness.text);
  if (!witness.explanation.empty()) witness.explanation += " ";
  witness.explanation += explain_bounds(violation.operations) + violation.justification.explanation;
  for (std::uint64_t reported_count = 0; reported_count < count; ++reported_count) {
    context_.collector.add_anomaly({*violation.kind, violation.justification.cause, key},
                                   [&] { return witness; });
  }
}

// Paxos is safe while the quorums of any two rounds share a replica that remembers the first. So a
// cause needs two of the violation's own operations whose quorums need not.
void SerialOrder::justify_violation(SerialViolation& violation) {
  std::vector<const Operation*> involved = violation.operations;
  for (const WriteObservation& observation : violation.observations) {
    if (!contains(involved, observation.write)) involved.push_back(observation.write);
  }
  std::ranges::sort(involved, {}, &Operation::index);
  Time until{};
  for (const Operation* op : involved) {
    until =
        std::max(until, op->outcome == Outcome::info ? op->invocation_time : op->completion_time);
  }
  violation.justification = find_local_rounds(until);
  if (violation.justification.cause != nullptr) return;

  for (const Operation* later : involved) {
    for (const Operation* earlier : involved) {
      if (earlier == later) continue;
      CauseExplanation justification = justify_pair(violation, *earlier, *later, until);
      if (justification.cause != nullptr) {
        violation.justification = std::move(justification);
        return;
      }
      if (!justification.explanation.empty()) violation.justification = std::move(justification);
    }
  }
  if (!violation.justification.explanation.empty()) return;
  violation.justification.explanation =
      "The quorums of any two of these rounds share a replica that lost nothing in between, so "
      "nothing allows this.";
}

CauseExplanation SerialOrder::find_local_rounds(Time until) const {
  const Operation& first = *operations_.front();
  const ReplicaModel& replicas = context_.replicas;
  for (const Operation* op : operations_) {
    if (op->invocation_time > until) break;
    if (replicas.get_datacenter(op->node) == replicas.get_datacenter(first.node)) continue;
    if (!is_local(get_serial_level(*op)) && !is_local(get_serial_level(first))) continue;
    return {&cause::local_levels,
            fmt::format("At LOCAL_SERIAL each datacenter runs a Paxos of its own, and this key was "
                        "used from two: by {} and by {}.",
                        format_operation(context_.history, first),
                        format_operation(context_.history, *op))};
  }
  return {};
}

// Lost Paxos state is enough for concurrent rounds, and for a write whose ballot can be the lower
// one. Otherwise `later` must be able to miss the committed data too, or have found an old
// proposal.
CauseExplanation SerialOrder::justify_pair(const SerialViolation& violation,
                                           const Operation& earlier, const Operation& later,
                                           Time until) {
  ReplicaModel& replicas = context_.replicas;
  const Operation first = make_round(earlier, until);
  const Operation second = make_round(later, until);
  if (first.invocation_time > second.completion_time ||
      replicas.find_allowed_cause(first, second, ReplicatedStateKind::paxos) == nullptr) {
    return {};
  }
  CauseExplanation lost_state = replicas.justify_miss(first, second, ReplicatedStateKind::paxos);
  if (first.completion_time >= second.invocation_time) return lost_state;
  const ClockModel& clocks = context_.clocks;
  if (!is_read_only(later) &&
      (!is_decided(earlier) ||
       clocks.get_lowest_reading(second.invocation_time, second.completion_time) <=
           clocks.get_highest_reading(first.completion_time) + ballot_resolution)) {
    return lost_state;
  }

  CauseExplanation kept_data;
  if (is_decided(earlier) && may_have_missed(violation, earlier, later)) {
    kept_data =
        replicas.justify_miss(make_data_access(first, earlier, false),
                              make_data_access(second, later, true), ReplicatedStateKind::commit);
    if (kept_data.cause == lost_state.cause) return kept_data;
    if (kept_data.cause != nullptr) return lost_state;
  }
  const Operation* reproposed = find_reproposal(violation, earlier, later);
  if (reproposed == nullptr) return kept_data;
  lost_state.explanation += fmt::format(
      " A replica that had accepted op {} and received no later round can have had it proposed "
      "again.",
      reproposed->index);
  return lost_state;
}

// A write that `later` saw, and that one replica may have held as an unfinished proposal.
const Operation* SerialOrder::find_reproposal(const SerialViolation& violation,
                                              const Operation& earlier, const Operation& later) {
  ReplicaModel& replicas = context_.replicas;
  // A proposal that is made anew gets a new timestamp, after `earlier` and the loss of its state.
  Time lost_from = later.completion_time;
  const RetentionSpan span{earlier.invocation_time, later.completion_time, later.completion_time};
  for (const NodeLoss* loss : replicas.find_replica_losses(later.key, span)) {
    lost_from = std::min(lost_from, loss->action->start_time);
  }
  for (const SlotMove& move :
       replicas.find_moves(later.key, earlier.invocation_time, later.completion_time)) {
    lost_from = std::min(lost_from, move.change->action->start_time);
  }
  lost_from = std::max(lost_from, earlier.invocation_time);
  const bool has_write_time = later.is_read() && later.timestamp != no_value;
  const bool is_write_time_old =
      has_write_time && later.timestamp + ballot_resolution <
                            context_.clocks.get_lowest_reading(lost_from, later.completion_time);
  for (const auto& [observer, write] : violation.observations) {
    if (observer != &later) continue;
    if (!write->is_ok()) return write;
    // Committed again, an append changes nothing, but a value replaces the newer ones.
    if (write->function == OperationFunction::append || is_write_time_old) continue;
    if (write == &earlier || write->invocation_time > earlier.completion_time ||
        has_only_read(violation, earlier, *write)) {
      continue;
    }
    if (has_write_time || may_be_uncommitted(*write, later)) return write;
  }
  return nullptr;
}

// Whether a replica can have accepted `write`, and then missed or lost its commit.
bool SerialOrder::may_be_uncommitted(const Operation& write, const Operation& later) {
  ReplicaModel& replicas = context_.replicas;
  return replicas.get_faults().may_drop_messages(write.invocation_time, write.completion_time) ||
         !std::ranges::all_of(
             replicas.find_replica_losses(
                 write.key, {write.invocation_time, write.completion_time, later.completion_time}),
             &NodeLoss::is_total);
}

// The operation at its serial level, over the interval in which its proposal can have been decided.
Operation SerialOrder::make_round(const Operation& op, Time until) const {
  Operation round = op;
  round.level = get_serial_level(op);
  if (is_decided(op)) return round;
  round.completion_time = std::max(until, op.invocation_time);
  if (!is_abandoned_by_coordinator(context_.history, op)) return round;
  const auto next = std::ranges::find_if(operations_, [&](const Operation* other) {
    return other->index > op.end_index && is_decided(*other);
  });
  if (next != operations_.end()) round.completion_time = (*next)->completion_time;
  return round;
}

std::string SerialOrder::explain_bounds(const std::vector<const Operation*>& involved) const {
  std::string text;
  for (const Operation* op : involved) {
    if (!is_abandoned_by_coordinator(context_.history, *op)) continue;
    text += fmt::format(
        "Op {} ended as {}, so the next round that succeeded had to finish it first or rule it "
        "out. ",
        op->index, context_.history.get_error(*op));
  }
  return text;
}

}  // namespace faultline
