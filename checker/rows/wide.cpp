#include "checker/rows/wide.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "checker/cells/miss_collector.h"
#include "checker/evidence/witness_format.h"
#include "checker/rows/expiry.h"
#include "checker/rows/partition.h"

namespace faultline {
namespace {

class WideRowChecker {
 public:
  WideRowChecker(CheckContext& context, KeyOperations operations)
      : context_(context),
        history_(context.history),
        operations_(parse_row_operations(context, operations)) {}

  void run_check() {
    std::set<std::int64_t> numbers;
    for (const RowOperation& op : operations_) {
      if (op.op->function == OperationFunction::write) numbers.insert(op.request.first);
      for (const Row& row : op.rows) numbers.insert(row.number);
    }
    for (const std::int64_t row : numbers) {
      check_row_cell({row, Column::a});
      check_row_cell({row, Column::b});
      for (const RowOperation& op : operations_) {
        if (op.request.has_filter() && op.request.covers_row(row)) check_filter(op, row);
      }
    }
  }

 private:
  void check_row_cell(CellId cell) {
    ExpiryChecker expiry_checker(context_, operations_, cell);
    cell_operations_.clear();
    for (const RowOperation& op : operations_) {
      if (op.modifies_cell(cell) || (op.reads_cell(cell) && expiry_checker.check_read(op))) {
        cell_operations_.push_back(op.project_to_cell(cell));
      }
    }
    if (!expiry_checker.may_tie()) check_cell(context_, cell, cell_operations_);
  }

  void check_filter(const RowOperation& read, std::int64_t row) {
    const RowRequest& filter = read.request;
    std::vector<const Operation*> writes;
    for (const auto& [column, min_value] :
         {std::pair(Column::a, filter.a_from), std::pair(Column::b, filter.b_from)}) {
      if (min_value == no_value) continue;
      const Operation* write = find_matching_write({row, column}, min_value, *read.op);
      if (write == nullptr) return;
      if (writes.empty() || writes.front() != write) writes.push_back(write);
    }
    context_.collector.mark_tested(anomaly::missed_row);
    if (!read.reads_cell({row, Column::a})) report_missed_row(*read.op, row, writes);
  }

  // The acknowledged write by which `cell` was at least `min_value` throughout `read`, or null.
  const Operation* find_matching_write(CellId cell, std::int64_t min_value,
                                       const Operation& read) const {
    const Operation* best = nullptr;
    Timestamp best_min_timestamp = no_value;
    Timestamp max_unmatching_timestamp = no_value;
    for (const RowOperation& change : operations_) {
      const Operation& op = *change.op;
      if (op.index > read.end_index) break;
      if (!change.modifies_cell(cell) || op.outcome == Outcome::fail) continue;
      const TimestampBounds timestamp = context_.clocks.get_timestamp_bounds(
          op, op.is_ok() ? op.completion_time : history_.end_time);
      if (change.get_cell_value(cell).value < min_value || change.request.ttl != no_value) {
        max_unmatching_timestamp = std::max(max_unmatching_timestamp, timestamp.max);
      } else if (op.is_ok() && op.end_index < read.index && timestamp.min > best_min_timestamp) {
        best = &op;
        best_min_timestamp = timestamp.min;
      }
    }
    return best_min_timestamp > max_unmatching_timestamp ? best : nullptr;
  }

  // An earlier read that put both writes on replicas of which `read` must meet one, or null.
  const Operation* find_joining_read(const Operation& read, std::int64_t row,
                                     const std::vector<const Operation*>& writes) {
    const std::int64_t a = RowRequest::parse_items(history_.get_arguments(*writes.front())).a;
    const std::int64_t b = RowRequest::parse_items(history_.get_arguments(*writes.back())).b;
    for (const RowOperation& earlier : operations_) {
      const Operation& op = *earlier.op;
      if (!op.is_read() || op.end_index > read.index || earlier.request.has_filter()) continue;
      if (earlier.get_cell_value({row, Column::a}).value == a &&
          earlier.get_cell_value({row, Column::b}).value == b &&
          context_.replicas.find_allowed_cause(op, read) == nullptr) {
        return &op;
      }
    }
    return nullptr;
  }

  void report_missed_row(const Operation& read, std::int64_t row,
                         const std::vector<const Operation*>& writes) {
    ReplicaModel& replicas = context_.replicas;
    const auto missable_write = std::ranges::find_if(writes, [&](const Operation* write) {
      return replicas.find_allowed_cause(*write, read) != nullptr;
    });
    // If an unfiltered read could also have missed a write, this is a stale read.
    const bool is_stale = missable_write != writes.end();
    const bool has_two_writes = !is_stale && writes.size() > 1;
    const Operation* joined_by = has_two_writes ? find_joining_read(read, row, writes) : nullptr;
    const bool is_split = has_two_writes && joined_by == nullptr &&
                          replicas.can_split(*writes.front(), *writes.back(), read);
    const Cause* cause = is_split ? &cause::filter_split_row : nullptr;
    if (is_stale) cause = replicas.find_allowed_cause(**missable_write, read);
    const AnomalyKind& kind =
        is_stale ? context_.classify_stale_read(**missable_write, read) : anomaly::missed_row;
    context_.collector.add_anomaly({kind, cause, read.key}, [&] {
      Witness witness{.ops = {read.index}};
      std::string sources;
      for (const Operation* write : writes) {
        witness.ops.push_back(write->index);
        sources += (sources.empty() ? "" : " and ") + format_operation(history_, *write);
      }
      std::ranges::sort(witness.ops);
      witness.text =
          fmt::format("On {}, row {} matched once {} had been acknowledged, but {} omitted it.",
                      format_key(read.key), row, sources, format_operation(history_, read));
      if (is_split) {
        witness.explanation =
            "Each replica filters its own copy. If no queried replica has both writes, none "
            "returns the row, and the coordinator never learns of it.";
      } else if (has_two_writes && joined_by == nullptr) {
        witness.explanation =
            "One of the queried replicas certainly had both writes, so nothing allows this.";
      } else {
        explain_miss(context_, is_stale ? **missable_write : *writes.front(), joined_by, read,
                     witness);
      }
      return witness;
    });
  }

  CheckContext& context_;
  const History& history_;
  std::vector<RowOperation> operations_;
  std::vector<Operation> cell_operations_;
};

}  // namespace

void check_wide_rows(CheckContext& context) {
  context.for_each_key(
      [&](KeyOperations operations) { WideRowChecker(context, operations).run_check(); });
}

}  // namespace faultline
