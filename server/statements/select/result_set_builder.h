#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "server/statements/select/select_plan.h"

namespace faultline::server {

// Builds the result set of a SELECT from stored rows. All methods throw `RequestError`.
class ResultSetBuilder {
 public:
  ResultSetBuilder(const SelectPlan& plan, EvaluationContext scope) : plan_(plan), scope_(scope) {}

  // Returns whether `row` starts a new result row instead of being aggregated into the current one.
  bool begins_result_row(const RowView& row) const;
  void add_row(const RowView& row);
  // Completes the last group. If the plan has `sort_columns`, sorts the rows and applies `limit`.
  void finish_rows(std::size_t limit);

  std::int32_t get_row_count() const { return row_count_; }
  const std::string& get_cells() const { return cells_; }

 private:
  // Non-aggregate selectors are evaluated on the first row of a group.
  struct RowGroup {
    Partition partition;
    Row row;
    Seconds now = 0;
    std::string prefix;  // of its rows' clustering
    std::vector<AggregateFunction::AggregateState> states;
  };
  struct SortedRow {
    std::string key;
    std::string cells;
  };

  void write_row(const RowView* row, std::span<const cql::Value> aggregates);
  void end_group();

  const SelectPlan& plan_;
  EvaluationContext scope_;
  std::unique_ptr<RowGroup> group_;
  std::vector<SortedRow> unsorted_;
  std::string cells_;
  std::int32_t row_count_ = 0;
};

}  // namespace faultline::server
