#include "checker/rows/partition.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/contains.h"
#include "checker/cells/register.h"
#include "checker/evidence/witness_format.h"

namespace faultline {
namespace {

// Describes why `rows` is not a possible result of `request`; empty if it is possible.
std::string_view find_result_error(const RowRequest& request, const std::vector<Row>& rows) {
  if (request.limit != no_value && std::ssize(rows) > request.limit) return "more than its limit";
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const Row& row = rows[index];
    if (!request.covers_row(row.number)) return "a row outside its slice";
    if (row.a < request.a_from || row.b < request.b_from)
      return "a row that does not match its filter";
    if (index == 0) continue;
    const std::int64_t before = rows[index - 1].number;
    if (before == row.number) return "a row twice";
    if ((before > row.number) != request.reversed) return "rows out of order";
  }
  return {};
}

}  // namespace

bool RowOperation::modifies_cell(CellId cell) const {
  if (op->is_read() || !request.covers_row(cell.row)) return false;
  return op->function == OperationFunction::remove || get_cell_value(cell).value != no_value;
}

bool RowOperation::reads_cell(CellId cell) const {
  if (!op->is_read() || !request.covers_row(cell.row)) return false;
  if (request.only_a && cell.column != Column::a) return false;
  if (request.has_filter()) return contains(rows, cell.row, &Row::number);
  if (rows.empty() || std::ssize(rows) != request.limit) return true;
  return request.reversed ? cell.row >= rows.back().number : cell.row <= rows.back().number;
}

CellValue RowOperation::get_cell_value(CellId cell) const {
  const bool is_a = cell.column == Column::a;
  if (!op->is_read()) return {is_a ? request.a : request.b, op->timestamp};
  const auto row = std::ranges::find(rows, cell.row, &Row::number);
  if (row == rows.end()) return {};
  return is_a ? CellValue{row->a, row->a_time} : CellValue{row->b, row->b_time};
}

Operation RowOperation::project_to_cell(CellId cell) const {
  const CellValue cell_value = get_cell_value(cell);
  Operation projected = *op;
  projected.value = cell_value.value;
  projected.timestamp = cell_value.time;
  if (request.partitions == 2 && cell.row == 1) projected.key = get_second_partition(op->key);
  return projected;
}

std::vector<RowOperation> parse_row_operations(CheckContext& context, KeyOperations operations) {
  const History& history = context.history;
  std::vector<RowOperation> parsed;
  for (const Operation* op : operations) {
    if (op->is_read() && !op->is_ok()) continue;
    parsed.push_back({op, RowRequest::parse_items(history.get_arguments(*op)),
                      parse_rows(history.get_results(*op))});
    const std::string_view error = find_result_error(parsed.back().request, parsed.back().rows);
    if (error.empty()) continue;
    parsed.pop_back();
    context.collector.add_anomaly({anomaly::phantom, nullptr, op->key}, [&] {
      return Witness{{op->index},
                     fmt::format("On {}, {} returned {}: {}.", format_key(op->key),
                                 format_operation(history, *op), error,
                                 format_items(history.get_results(*op)))};
    });
  }
  return parsed;
}

void check_cell(CheckContext& context, CellId cell, const std::vector<Operation>& operations) {
  std::vector<const Operation*> pointers;
  pointers.reserve(operations.size());
  for (const Operation& op : operations) pointers.push_back(&op);
  context.collector.format_witness_suffix = [cell] {
    return "This is about " + format_cell(cell) + ".";
  };
  check_register(context, pointers);
  context.collector.format_witness_suffix = nullptr;
}

std::string format_cell(CellId cell) {
  return fmt::format("column {} of row {}", cell.column == Column::a ? 'a' : 'b', cell.row);
}

}  // namespace faultline
