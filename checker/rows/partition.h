#pragma once

#include <cstdint>
#include <vector>

#include "checker/check_context.h"
#include "checker/rows/request.h"

namespace faultline {

enum class Column : std::uint8_t { a, b };

struct CellId {
  std::int64_t row;
  Column column;
};

// A cell's value, with its write time if a read returned it.
struct CellValue {
  std::int64_t value = no_value;
  Timestamp time = no_value;

  bool operator==(const CellValue&) const = default;
};

// An operation on a key's rows, with its arguments and results parsed.
struct RowOperation {
  const Operation* op;
  RowRequest request;
  std::vector<Row> rows;  // that it returned

  // Whether it writes or deletes the cell.
  bool modifies_cell(CellId cell) const;
  // Whether it is a read that determines the value of `cell`, possibly by omitting its row.
  bool reads_cell(CellId cell) const;
  // The value that it wrote to `cell` or returned for it.
  CellValue get_cell_value(CellId cell) const;
  // The equivalent operation on `cell` alone, in the partition that contains it.
  Operation project_to_cell(CellId cell) const;
};

// One key's writes, deletes and successful reads, in the order they began. A read whose rows do not
// fit its request is reported as a phantom, and left out.
std::vector<RowOperation> parse_row_operations(CheckContext& context, KeyOperations operations);

// Checks `cell` as a register. `operations` come from `RowOperation::project_to_cell`.
void check_cell(CheckContext& context, CellId cell, const std::vector<Operation>& operations);

// "column a of row 3".
std::string format_cell(CellId cell);

}  // namespace faultline
