#pragma once

#include <string>
#include <string_view>

#include "workloads/table.h"

namespace faultline {

// A table whose partitions have numbered rows with two columns, as checker/rows/request.h has them.
class RowTable : public WorkloadTable {
 public:
  explicit RowTable(std::string_view name) : name_(name) {}

  std::vector<std::string> get_schema(const std::string& options) const final;
  void decode_response(const cql::Response& response, PendingOperation& pending) const override;

 protected:
  // Returns a SELECT with `where_clause`, in the column order that `decode_response` expects.
  WorkloadStatement make_select(std::string_view where_clause, bool only_a = false) const;

 private:
  std::string_view name_;
};

}  // namespace faultline
