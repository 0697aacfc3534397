#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runner/test_config.h"

namespace faultline {

// Formats a workload's operations as CQL statements with literal values.
class StatementFormatter {
 public:
  // Prepares the statements on a simulated node to get the types of their bind markers.
  explicit StatementFormatter(const TestConfig& test);

  const WorkloadTable& get_table() const { return *table_; }
  const WorkloadStatement& get_statement(const PendingOperation& call) const;
  std::string format_statement(const PendingOperation& call) const;

 private:
  std::unique_ptr<WorkloadTable> table_;
  std::vector<WorkloadStatement> statements_;
  std::vector<cql::Columns> markers_;  // by statement
};

}  // namespace faultline
