#pragma once

#include <string>
#include <vector>

#include "cql/client.h"
#include "history/operation.h"

namespace faultline {

struct WorkloadStatement {
  std::string cql;
  cql::StatementKind kind;
  int page_size = 0;  // 0: all rows at once
  bool is_counter_update = false;

  // A conditional write takes its timestamp from its Paxos ballot, whatever we send.
  bool accepts_timestamp() const {
    return !is_counter_update && kind != cql::StatementKind::read &&
           kind != cql::StatementKind::conditional;
  }
};

// Maps a workload's operations to CQL. Table names are relative to the run's keyspace.
class WorkloadTable {
 public:
  virtual ~WorkloadTable() = default;

  // The statements that create it. `options` is empty, or what follows WITH.
  virtual std::vector<std::string> get_schema(const std::string& options) const = 0;
  virtual std::vector<WorkloadStatement> get_statements() const = 0;
  // Appends the bound values of `pending` to `values`, and returns the index of its statement.
  virtual std::size_t bind_values(const PendingOperation& pending,
                                  std::vector<cql::Value>& values) const = 0;
  // Stores one page of a successful `response` in `pending`. An unapplied LWT makes the operation
  // fail with `not_applied`. Throws MalformedBytesError.
  virtual void decode_response(const cql::Response& response, PendingOperation& pending) const = 0;
};

inline std::string append_table_options(const std::string& create_table,
                                        const std::string& options) {
  return options.empty() ? create_table : create_table + " WITH " + options;
}

}  // namespace faultline
