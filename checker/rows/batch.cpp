#include "checker/rows/batch.h"

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "checker/cells/miss_collector.h"
#include "checker/cells/phantoms.h"
#include "checker/evidence/holder_explanation.h"
#include "checker/evidence/witness_format.h"
#include "checker/rows/partition.h"

namespace faultline {
namespace {

constexpr std::array<CellId, 4> cells{
    {{0, Column::a}, {0, Column::b}, {1, Column::a}, {1, Column::b}}};

struct TornWriteCause {
  const Cause* cause = nullptr;
  std::string explanation;
  const Operation* extra_operation = nullptr;  // a further operation of the witness
};

// A read returned a batch's value in the cell `visible`, and nothing as new in the cell `missing`.
struct TornWrite {
  const RowOperation* read;
  const RowOperation* batch;
  CellId visible;
  CellId missing;
};

class BatchChecker {
 public:
  BatchChecker(CheckContext& context, KeyOperations operations)
      : context_(context),
        history_(context.history),
        operations_(parse_row_operations(context, operations)) {
    for (const Operation* op : operations) {
      if (op->is_read())
        reads_.push_back({op, RowRequest::parse_items(history_.get_arguments(*op))});
    }
  }

  void run_check() {
    // `find_torn_writes` checks the other two cells against these.
    for (const CellId cell : {cells.front(), cells.back()}) {
      std::vector<Operation> cell_operations;
      for (const RowOperation& op : operations_) {
        if (op.modifies_cell(cell) || op.reads_cell(cell))
          cell_operations.push_back(op.project_to_cell(cell));
      }
      check_cell(context_, cell, cell_operations);
    }
    for (const RowOperation& op : operations_) {
      if (op.op->is_read() && !op.request.only_a) find_torn_writes(op);
    }
  }

 private:
  void find_torn_writes(const RowOperation& read) {
    MissCollector<std::pair<TornWrite, TornWriteCause>> torn_writes(context_.collector);
    for (const CellId visible : cells) {
      const CellValue newer = read.get_cell_value(visible);
      if (newer.value == no_value) continue;
      context_.collector.mark_tested(anomaly::torn_write);
      for (const CellId missing : cells) {
        const CellValue older = read.get_cell_value(missing);
        const std::int64_t expected = missing.column == visible.column ? newer.value : -newer.value;
        if (!read.reads_cell(missing) || older.value == expected || older.time > newer.time)
          continue;
        const TornWrite torn_write{&read, find_source(visible, newer.value), visible, missing};
        if (torn_write.batch == nullptr) {
          check_source(context_, *read.op, newer.value, nullptr);
          return;
        }
        if (is_premature(torn_write)) continue;
        const TornWriteCause found = find_allowed_cause(torn_write);
        torn_writes.add_miss(anomaly::torn_write, found.cause, {torn_write, found});
      }
    }
    for (const auto& torn_write : torn_writes.get_misses())
      report_torn_write(torn_write.missed.first, torn_write.missed.second);
  }

  const RowOperation* find_source(CellId cell, std::int64_t value) const {
    const auto found = std::ranges::find_if(operations_, [&](const RowOperation& op) {
      return op.modifies_cell(cell) && op.get_cell_value(cell).value == value;
    });
    return found == operations_.end() ? nullptr : &*found;
  }

  static bool is_cross_partition(const TornWrite& torn_write) {
    return torn_write.batch->request.partitions == 2 &&
           torn_write.visible.row != torn_write.missing.row;
  }

  // A final read proves a logged batch torn only once no batch log or hint can complete it.
  bool is_premature(const TornWrite& torn_write) {
    if (!torn_write.read->op->is_final || !is_cross_partition(torn_write) ||
        history_.has_successful_action(action::drain)) {
      return false;
    }
    context_.collector.mark_inconclusive(
        Reason::not_drained,
        fmt::format("The batch of op {} is incomplete, but hints or batches were "
                    "still pending at the end.",
                    torn_write.batch->op->index));
    return true;
  }

  TornWriteCause find_allowed_cause(const TornWrite& torn_write) {
    if (torn_write.read->get_cell_value(torn_write.visible).time ==
        torn_write.read->get_cell_value(torn_write.missing).time) {
      return {&cause::timestamp_tie,
              "Both batches have one timestamp, and each cell keeps its own greater value."};
    }
    const Operation batch = torn_write.batch->project_to_cell(torn_write.missing);
    const Operation read = torn_write.read->project_to_cell(torn_write.missing);
    const bool must_be_visible = batch.is_ok() && batch.end_index < read.index;
    TornWriteCause in_flight_cause{&cause::not_isolated,
                                   "The batch was not acknowledged before the read began, and a "
                                   "read of several rows is not a snapshot."};
    if (must_be_visible) {
      in_flight_cause = query_replica_model(batch, read);
    }
    if (in_flight_cause.cause == nullptr) return in_flight_cause;
    if (is_cross_partition(torn_write))
      return read.is_final && !must_be_visible ? justify_permanent_tear(batch, read)
                                               : in_flight_cause;

    const RowOperation* partial = find_partial_read(torn_write);
    if (partial != nullptr && read.is_final) return justify_lost_remainder(torn_write);
    if (partial != nullptr) {
      return {&cause::partial_read_repair,
              fmt::format("Op {} read {} without {}, and read repair copies only what was read.",
                          partial->op->index, format_cell(torn_write.visible),
                          format_cell(torn_write.missing)),
              partial->op};
    }
    if (torn_write.visible.row != torn_write.missing.row && !read.is_final) return in_flight_cause;
    return {
        nullptr,
        "A replica applies a partition's part of a batch atomically, and no read can have repaired "
        "one of these cells without the other, so nothing allows this."};
  }

  // A read whose read repair can have copied the visible cell without the missing one, or null.
  const RowOperation* find_partial_read(const TornWrite& torn_write) const {
    if (!context_.replicas.get_behavior().has_read_repair) return nullptr;
    const auto found = std::ranges::find_if(reads_, [&](const RowOperation& other) {
      return other.op->index < torn_write.read->op->end_index &&
             (!other.op->is_ok() || other.op->end_index > torn_write.batch->op->index) &&
             other.reads_cell(torn_write.visible) && !other.reads_cell(torn_write.missing);
    });
    return found == reads_.end() ? nullptr : &*found;
  }

  TornWriteCause query_replica_model(const Operation& proof, const Operation& read) {
    CauseExplanation justification = context_.replicas.justify_miss(proof, read);
    return {justification.cause, std::move(justification.explanation)};
  }

  // Read repair copied one cell from a replica that had the entire batch, by the completion of the
  // first read that returned that cell. The final read misses the rest only if that replica lost
  // it.
  TornWriteCause justify_lost_remainder(const TornWrite& torn_write) {
    Operation holder = torn_write.batch->project_to_cell(torn_write.missing);
    holder.level = ConsistencyLevel::one;
    holder.outcome = Outcome::info;  // so that no hint is counted on
    holder.completion_time = torn_write.read->op->completion_time;
    for (const RowOperation& op : operations_) {
      if (op.op->is_read() && op.get_cell_value(torn_write.visible).value ==
                                  torn_write.batch->get_cell_value(torn_write.visible).value) {
        holder.completion_time = std::min(holder.completion_time, op.op->completion_time);
      }
    }
    return query_replica_model(holder, torn_write.read->project_to_cell(torn_write.missing));
  }

  // Why the batch log may never have completed a batch whose outcome is unknown.
  TornWriteCause justify_permanent_tear(const Operation& batch, const Operation& read) {
    if (batch.level == ConsistencyLevel::any) {
      return {&cause::hint_only,
              "At ANY, a batch is removed from the batch log once a hint is stored."};
    }
    if (TornWriteCause lost = justify_by_loss(batch, read); lost.cause != nullptr) return lost;
    if (context_.tombstones.may_miss_replay(batch, read.completion_time)) {
      return {&cause::gc_grace_passed,
              "The batch may have waited for gc_grace_seconds, after which neither the "
              "batch log nor a hint replays it."};
    }
    return {
        nullptr,
        "The read queried every replica after all hints and batch logs had been replayed, and no "
        "loss can have removed the batch from them, so nothing allows this."};
  }

  TornWriteCause justify_by_loss(const Operation& batch, const Operation& read) {
    ReplicaModel& replicas = context_.replicas;
    const FaultIntervals& faults = replicas.get_faults();
    // The coordinator may have met the level, and removed the batch from the batch log.
    Operation sent = batch;
    sent.completion_time = std::min(
        read.invocation_time,
        faults.compute_arrival_deadline(std::min(batch.completion_time, read.invocation_time)) +
            replicas.get_behavior().write_timeout);
    if (TornWriteCause lost = query_replica_model(sent, read); lost.cause != nullptr) return lost;

    // Or a replay reached every replica, at any time.
    Operation replayed = batch;
    replayed.level = ConsistencyLevel::all;
    replayed.completion_time = read.invocation_time;
    if (TornWriteCause lost = query_replica_model(replayed, read); lost.cause != nullptr)
      return lost;

    // Any node of the coordinator's datacenter may have kept the batch, and then its hints.
    const std::size_t datacenter = replicas.get_datacenter(batch.node);
    for (const NodeLoss* loss : replicas.find_node_losses(
             {batch.invocation_time, sent.completion_time, read.invocation_time})) {
      if (replicas.get_datacenter(loss->node) != datacenter) continue;
      return {loss->get_cause(),
              fmt::format("{}, and it may have held the batch log or the hints of the batch.",
                          format_loss(*loss))};
    }
    for (const SlotMove& move :
         replicas.find_moves(read.key, batch.invocation_time, read.invocation_time)) {
      return {&cause::range_movement,
              fmt::format("{}, and a hint for its former replica need not follow it.",
                          format_move(move))};
    }
    return {};
  }

  void report_torn_write(const TornWrite& torn_write, const TornWriteCause& found) {
    const Operation& read = *torn_write.read->op;
    context_.collector.add_anomaly({anomaly::torn_write, found.cause, read.key}, [&] {
      Witness witness{
          {torn_write.batch->op->index, read.index},
          fmt::format("On {}, {} returned {} in {}, from {}, but {} in {}.", format_key(read.key),
                      format_operation(history_, read),
                      torn_write.read->get_cell_value(torn_write.visible).value,
                      format_cell(torn_write.visible),
                      format_operation(history_, *torn_write.batch->op),
                      format_value(torn_write.read->get_cell_value(torn_write.missing).value),
                      format_cell(torn_write.missing)),
          found.explanation};
      if (found.extra_operation != nullptr) witness.ops.push_back(found.extra_operation->index);
      std::ranges::sort(witness.ops);
      return witness;
    });
  }

  CheckContext& context_;
  const History& history_;
  std::vector<RowOperation> operations_;
  std::vector<RowOperation> reads_;  // with those that failed, which may repair too
};

}  // namespace

void check_batches(CheckContext& context) {
  context.for_each_key(
      [&](KeyOperations operations) { BatchChecker(context, operations).run_check(); });
}

}  // namespace faultline
