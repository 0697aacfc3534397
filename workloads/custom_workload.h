#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "workloads/workload.h"

namespace faultline {

// A user's statement, rewritten to use the test's copy of the table.
struct CustomStatement {
  struct BindMarker {
    std::string pattern;  // see history/byte_pattern.h
    bool is_key = false;  // otherwise bound to the written value
  };

  std::string cql;
  std::vector<BindMarker> markers;
  ConsistencyLevel level = ConsistencyLevel::quorum;
};

// A user's table and statements. Each key is one row, of which one column is checked.
struct CustomTable {
  std::string create_statement;  // without options
  std::string clustering_order;  // the option, if it has one
  CustomStatement write;
  CustomStatement read;  // its last column is the checked one's write time
  std::optional<CustomStatement> remove;
  std::size_t checked_column_index = 0;  // among the read's columns
  std::string checked_pattern;
  std::uint64_t max_key_count = 0;  // the number of distinct keys that every statement can address
};

// Runs `register` on `table`, interleaved with `delete` if the table has a delete statement.
Workload make_custom_workload(const CustomTable& table);

// The checks of every custom workload.
const WorkloadChecks& get_custom_workload_checks();

}  // namespace faultline
