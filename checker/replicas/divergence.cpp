#include "checker/replicas/divergence.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/text.h"
#include "checker/evidence/witness_format.h"
#include "checker/rows/partition.h"
#include "history/items.h"

namespace faultline {
namespace {

bool has_same_result(const History& history, const Operation& a, const Operation& b) {
  return a.value == b.value && a.timestamp == b.timestamp &&
         std::ranges::equal(history.get_results(a), history.get_results(b));
}

std::string format_replica_state(const History& history, const Operation& read) {
  std::string text = history.get_results(read).empty() ? format_value(read.value)
                                                       : format_items(history.get_results(read));
  if (read.timestamp != no_value) text += fmt::format(" with write time {}", read.timestamp);
  return fmt::format("{} holds {} (op {})", format_node_name(read.node), text, read.index);
}

// Finds out whether purged tombstones explain why two replicas of one key differ.
//
// Repair ignores a tombstone that may be purged, so a replica that has one shows nothing where
// another shows the value. Each value that differs must be one that such a tombstone can cover.
class PurgeSearch {
 public:
  PurgeSearch(CheckContext& context, const std::vector<const Operation*>& changes)
      : context_(context), history_(context.history) {
    for (const Operation* op : changes) {
      changes_.push_back({op, RowRequest::parse_items(history_.get_arguments(*op))});
    }
  }

  PurgeEvidence find_evidence(const Operation& one, const Operation& other) {
    read_time_ = std::max(one.completion_time, other.completion_time);
    const RowRequest request = RowRequest::parse_items(history_.get_arguments(one));
    if (request.first == no_value) {
      std::vector<Operation> changes;
      for (const RowOperation& change : changes_) changes.push_back(*change.op);
      return explain_cell(changes, {one.value, one.timestamp}, {other.value, other.timestamp});
    }
    const RowOperation first{&one, request, parse_rows(history_.get_results(one))};
    const RowOperation second{&other, request, parse_rows(history_.get_results(other))};
    PurgeEvidence evidence;
    for (const RowOperation* read : {&first, &second}) {
      for (const Row& row : read->rows) {
        for (const CellId cell : {CellId{row.number, Column::a}, {row.number, Column::b}}) {
          if (first.get_cell_value(cell) == second.get_cell_value(cell)) continue;
          evidence = explain_cell(select_changes(cell), first.get_cell_value(cell),
                                  second.get_cell_value(cell));
          if (evidence.gap == ResurrectionReason::none) return {};
        }
      }
    }
    return evidence;
  }

 private:
  std::vector<Operation> select_changes(CellId cell) const {
    std::vector<Operation> changes;
    for (const RowOperation& change : changes_) {
      if (change.modifies_cell(cell)) changes.push_back(change.project_to_cell(cell));
    }
    return changes;
  }

  PurgeEvidence explain_cell(const std::vector<Operation>& changes, CellValue one,
                             CellValue other) {
    PurgeEvidence evidence;
    for (const CellValue observed : {one, other}) {
      if (observed.value == no_value) continue;
      evidence = explain_value(changes, observed);
      if (evidence.gap == ResurrectionReason::none) return {};
    }
    return evidence;
  }

  PurgeEvidence explain_value(const std::vector<Operation>& changes, CellValue observed) {
    const auto write = std::ranges::find(changes, observed.value, &Operation::value);
    if (write == changes.end()) return {};
    const auto get_bounds = [&](const Operation& op) {
      return context_.clocks.get_timestamp_bounds(
          op, op.is_ok() ? op.completion_time : history_.end_time);
    };
    const TimestampBounds written = observed.time == no_value
                                        ? get_bounds(*write)
                                        : TimestampBounds{observed.time, observed.time};
    std::vector<const Operation*> deletes;
    std::vector<const Operation*> newer_proofs;
    for (const Operation& change : changes) {
      const TimestampBounds bounds = get_bounds(change);
      if (change.function == OperationFunction::remove && bounds.max >= written.min) {
        deletes.push_back(&change);
      }
      if (change.is_ok() && bounds.min > written.max) newer_proofs.push_back(&change);
    }
    PurgeEvidence evidence =
        context_.purges.find_evidence({*write, deletes, newer_proofs, read_time_});
    // `changes` holds copies.
    if (evidence.purged != nullptr)
      evidence.purged = history_.find_operation(evidence.purged->index);
    return evidence;
  }

  CheckContext& context_;
  const History& history_;
  std::vector<RowOperation> changes_;
  Time read_time_{};
};

void report_divergence(CheckContext& context, const Operation& one, const Operation& other,
                       const std::vector<const Operation*>& changes) {
  PurgeEvidence purge;
  if (contains(changes, OperationFunction::remove, &Operation::function)) {
    purge = PurgeSearch(context, changes).find_evidence(one, other);
  }
  const Cause* cause = purge.gap == ResurrectionReason::none ? nullptr : &cause::gc_grace_passed;
  context.collector.add_anomaly({anomaly::divergence, cause, one.key}, [&] {
    Witness witness{
        {one.index, other.index},
        fmt::format("On {}, after healing and a full repair, {}, but {}.", format_key(one.key),
                    format_replica_state(context.history, one),
                    format_replica_state(context.history, other)),
        "No hint or batch was left to replay, and the repair of this key's range succeeded. No "
        "tombstone past gc_grace_seconds can hide what differs, so nothing allows this."};
    if (cause != nullptr) {
      witness.ops.insert(witness.ops.begin(), purge.purged->index);
      witness.explanation = context.purges.explain_purge(purge, other.completion_time);
    }
    return witness;
  });
}

}  // namespace

bool has_replica_comparison(const History& history) {
  return std::ranges::any_of(history.actions, [](const NemesisOperation& action) {
    return action.name == action::compare_replicas;
  });
}

void check_divergence(CheckContext& context) {
  const History& history = context.history;
  const auto drain = std::ranges::find(history.actions, action::drain, &NemesisOperation::name);
  if (drain == history.actions.end() || !drain->succeeded) return;
  std::vector<const Operation*> first_read(history.key_count);
  std::map<Key, std::pair<const Operation*, const Operation*>> differences;
  for (const Operation& op : history.operations) {
    if (!op.is_replica_read() || !op.is_ok()) continue;
    const Operation*& first = first_read[op.key];
    if (first == nullptr) {
      if (context.replicas.was_repaired(op.key, drain->end_time, op.invocation_time)) first = &op;
      continue;
    }
    context.collector.mark_tested(anomaly::divergence);
    if (!has_same_result(history, *first, op)) differences.try_emplace(op.key, first, &op);
  }
  if (differences.empty()) return;

  std::map<Key, std::vector<const Operation*>> changes;
  for (const Operation& op : history.operations) {
    if (!op.is_read() && op.outcome != Outcome::fail && differences.contains(op.key)) {
      changes[op.key].push_back(&op);
    }
  }
  for (const auto& [key, reads] : differences) {
    report_divergence(context, *reads.first, *reads.second, changes[key]);
  }
}

}  // namespace faultline
