#include "server/statements/select/result_set_builder.h"

#include <algorithm>
#include <utility>

#include "server/types/json.h"
#include "server/types/request_error.h"
#include "server/types/sort_key.h"

namespace faultline::server {

bool ResultSetBuilder::begins_result_row(const RowView& row) const {
  if (!group_) return true;
  return plan_.group_size && (row.partition.key != group_->partition.key ||
                              !row.row.clustering.starts_with(group_->prefix));
}

void ResultSetBuilder::add_row(const RowView& row) {
  if (!plan_.is_aggregating()) {
    write_row(&row, {});
    return;
  }
  if (begins_result_row(row)) {
    end_group();
    group_ =
        std::make_unique<RowGroup>(RowGroup{row.partition.select_slices({}), row.row, row.now});
    group_->states.resize(plan_.aggregates.size());
    for (const Column& column :
         plan_.table->get_clustering_columns().first(plan_.group_size.value_or(0))) {
      const cql::Value value = row.get_value(column);
      if (value) append_sort_key(group_->prefix, column.type, *value, column.descending);
    }
  }
  const EvaluationContext scope{scope_.host, scope_.bindings, &row};
  for (std::size_t i = 0; i < plan_.aggregates.size(); ++i) {
    const AggregateFunction& aggregate = plan_.aggregates[i];
    if (const cql::Value value = aggregate.argument(scope))
      aggregate.add(group_->states[i], *value);
  }
}

void ResultSetBuilder::end_group() {
  if (!group_) return;
  const std::unique_ptr<RowGroup> group = std::move(group_);
  std::vector<cql::Value> results;
  results.reserve(plan_.aggregates.size());
  for (std::size_t i = 0; i < plan_.aggregates.size(); ++i) {
    results.push_back(plan_.aggregates[i].result(group->states[i]));
  }
  const RowView first{*plan_.table, group->partition, group->row, group->now};
  write_row(group->partition.key.bytes.empty() ? nullptr : &first, results);
}

void ResultSetBuilder::write_row(const RowView* row, std::span<const cql::Value> aggregates) {
  const EvaluationContext scope{scope_.host, scope_.bindings, row, aggregates};
  cql::ProtocolWriter out(cells_);
  std::string scratch;
  if (plan_.json_keys.empty()) {
    for (const Term& selector : plan_.selectors) {
      if (selector.column != nullptr && row != nullptr) {
        out.write_value(row->get_value(*selector.column, scratch));
      } else {
        out.write_value(selector(scope));
      }
    }
  } else {
    for (std::size_t i = 0; i < plan_.selectors.size(); ++i) {
      const Term& selector = plan_.selectors[i];
      scratch += (i == 0 ? "{" : ", ") + plan_.json_keys[i] + ": ";
      scratch += to_json(selector.type, selector(scope));
    }
    out.write_long_string(scratch + "}");
  }
  ++row_count_;
  if (cells_.size() > cql::max_frame_body_bytes / 2)
    throw_invalid_request("The result is too large; page it");

  if (plan_.sort_columns.empty() || row == nullptr) return;
  std::string key;
  for (const auto& [column, descending] : plan_.sort_columns) {
    const cql::Value value = row->get_value(*column);
    if (value) append_sort_key(key, column->type, *value, descending);
  }
  if (key.empty() && plan_.reversed) key = after_all_rows;
  unsorted_.push_back({std::move(key), std::exchange(cells_, {})});
}

void ResultSetBuilder::finish_rows(std::size_t limit) {
  // An aggregate query over no rows still returns one row.
  if (!group_ && !plan_.group_size && !plan_.aggregates.empty()) {
    group_ = std::make_unique<RowGroup>();
    group_->states.resize(plan_.aggregates.size());
  }
  end_group();
  if (unsorted_.empty()) return;
  std::ranges::stable_sort(unsorted_, {}, &SortedRow::key);
  unsorted_.resize(std::min(limit, unsorted_.size()));
  for (const SortedRow& row : unsorted_) cells_ += row.cells;
  row_count_ = static_cast<std::int32_t>(unsorted_.size());
}

}  // namespace faultline::server
