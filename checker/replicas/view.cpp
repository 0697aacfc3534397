#include "checker/replicas/view.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/contains.h"
#include "checker/cells/phantoms.h"
#include "checker/cells/register.h"
#include "checker/evidence/witness_format.h"
#include "history/items.h"

namespace faultline {
namespace {

class ViewChecker {
 public:
  ViewChecker(CheckContext& context, KeyOperations operations)
      : context_(context), history_(context.history) {
    for (const Operation* op : operations) {
      const bool is_of_view = !history_.get_arguments(*op).empty();
      if (!is_of_view) table_operations_.push_back(op);
      if (!op->is_final || !op->is_ok()) continue;
      if (is_of_view) {
        view_read_ = op;
      } else {
        table_read_ = op;
      }
    }
  }

  void run_check() {
    check_register(context_, table_operations_);
    if (table_read_ == nullptr || view_read_ == nullptr) return;
    const ItemSpan listed = history_.get_results(*view_read_);
    for (const std::int64_t value : listed) {
      if (!check_source(context_, *view_read_, value, find_write(value))) return;
    }
    context_.collector.mark_tested(anomaly::view_mismatch);
    const bool is_consistent = table_read_->value == no_value
                                   ? listed.empty()
                                   : listed.size() == 1 && listed.front() == table_read_->value;
    if (!is_consistent) report_mismatch();
  }

 private:
  const Operation* find_write(std::int64_t value) const {
    const auto found = std::ranges::find_if(table_operations_, [&](const Operation* op) {
      return !op->is_read() && op->value == value;
    });
    return found == table_operations_.end() ? nullptr : *found;
  }

  // A view's row can be on any node, which applies it when a base replica applies the write: at
  // once or, if a fault kept the write from that replica, at any later time.
  CauseExplanation justify_by_loss(const Operation& write) const {
    const ReplicaModel& replicas = context_.replicas;
    const FaultIntervals& faults = replicas.get_faults();
    Time applied_by = view_read_->completion_time;
    if (write.is_ok() && !faults.may_drop_messages(write.invocation_time, write.completion_time)) {
      applied_by = faults.compute_arrival_deadline(write.completion_time) +
                   replicas.get_behavior().write_timeout;
    }
    const auto losses =
        replicas.find_node_losses({write.invocation_time, applied_by, view_read_->completion_time});
    for (const RingChange& change : replicas.get_rings().get_changes()) {
      if (!losses.empty() || !change.overlaps_interval(write.invocation_time, applied_by)) continue;
      return {&cause::range_movement,
              fmt::format("The {} of {} changed which view replica each base replica writes to.",
                          change.action->name, format_node_list(change.action->nodes))};
    }
    if (losses.empty()) return {};
    return {losses.front()->get_cause(),
            fmt::format("{}, and it may have held the view's update for op {}.",
                        format_loss(*losses.front()), write.index)};
  }

  CauseExplanation justify_mismatch() const {
    for (const Operation* op : table_operations_) {
      if (op->is_read() || op->outcome == Outcome::fail) continue;
      if (CauseExplanation lost = justify_by_loss(*op); lost.cause != nullptr) return lost;
      // Any write may delete a row of the view.
      if (context_.tombstones.may_miss_replay(*op, view_read_->completion_time)) {
        return {&cause::gc_grace_passed,
                context_.tombstones.format_age(*op, view_read_->completion_time) +
                    ": its update of the view may have expired, or its tombstone been purged."};
      }
    }
    return {
        nullptr,
        "Both reads queried every replica after all hints and batch logs had been replayed, and "
        "no loss can have removed an update of this key, so nothing allows this."};
  }

  void report_mismatch() {
    const auto& actions = history_.actions;
    const auto last_drain =
        std::ranges::find(actions.rbegin(), actions.rend(), action::drain, &NemesisOperation::name);
    if (last_drain == actions.rend() || !last_drain->succeeded) {
      context_.collector.mark_inconclusive(
          Reason::not_drained,
          fmt::format("The view differs on {}, but hints or batches were still "
                      "pending at the end.",
                      format_key(table_read_->key)));
      return;
    }
    const CauseExplanation found = justify_mismatch();
    context_.collector.add_anomaly({anomaly::view_mismatch, found.cause, table_read_->key}, [&] {
      const ItemSpan listed = history_.get_results(*view_read_);
      Witness witness{
          {table_read_->index, view_read_->index},
          fmt::format("On {}, {} returned {}, but {} found the key under {}.",
                      format_key(table_read_->key), format_operation(history_, *table_read_),
                      format_value(table_read_->value), format_operation(history_, *view_read_),
                      listed.empty() ? "no value" : format_items(listed)),
          found.explanation};
      for (const Operation* op : table_operations_) {
        if (op->function != OperationFunction::write) continue;
        if (op->value == table_read_->value || contains(listed, op->value)) {
          witness.ops.push_back(op->index);
        }
      }
      std::ranges::sort(witness.ops);
      return witness;
    });
  }

  CheckContext& context_;
  const History& history_;
  std::vector<const Operation*> table_operations_;
  const Operation* table_read_ = nullptr;  // the final reads
  const Operation* view_read_ = nullptr;
};

}  // namespace

void check_views(CheckContext& context) {
  context.for_each_key(
      [&](KeyOperations operations) { ViewChecker(context, operations).run_check(); });
}

}  // namespace faultline
