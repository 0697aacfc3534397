#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "workloads/custom/table_copy.h"
#include "workloads/custom_workload.h"

namespace faultline::workload_file {

// The bind markers, key columns and value columns of a user's statement.
struct StatementAnalysis {
  std::vector<CustomStatement::BindMarker> markers;
  // The byte pattern of each key column that the statement restricts, which must be with `=`.
  std::map<std::string, std::string> key_patterns;
  // For a write, the columns set entirely from a marker, those from `:value` first. For a read, the
  // selected columns, with "" for any other selector. For a delete, the columns removed entirely.
  std::vector<std::string> columns;
  std::size_t value_marker_count = 0;  // the number of `columns` bound to `:value`
};

// These throw InputError for a statement whose results cannot be checked, and server::RequestError.
StatementAnalysis analyze_write_statement(std::string_view cql, const TableCopy& table);
StatementAnalysis analyze_read_statement(std::string_view cql, const TableCopy& table);
StatementAnalysis analyze_delete_statement(std::string_view cql, const TableCopy& table);

}  // namespace faultline::workload_file
