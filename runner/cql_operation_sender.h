#pragma once

#include <memory>
#include <vector>

#include "nemesis/fault_injector.h"
#include "runner/test_config.h"

namespace faultline {

// Sends each operation to its coordinator as a prepared statement, without retries, and records it.
class CqlOperationSender {
 public:
  // `on_completed` is called with each operation after its outcome is recorded.
  CqlOperationSender(const TestConfig& config, FaultInjector& injector, HistoryRecorder& recorder,
                     Timestamp epoch, std::function<void(PendingOperation&)> on_completed);

  // `pending` must remain valid until it completes. The event loop throws HarnessError if a node
  // rejects the statement as invalid or responds with unexpected column types.
  void send_operation(PendingOperation& pending);

 private:
  struct PreparedConnection {
    std::unique_ptr<cql::Client> client;
    std::vector<cql::Client::StatementId> statements;
  };

  PreparedConnection& get_connection(NodeId node);
  Timestamp generate_timestamp(NodeId node);
  void execute_statement(PendingOperation& pending, std::size_t statement_index,
                         const std::string& paging_state);
  void on_response(PendingOperation& pending, std::size_t statement_index,
                   const cql::Response& response);
  void decode_response(PendingOperation& pending, const cql::Response& response) const;

  const TestConfig& config_;
  FaultInjector& injector_;
  HistoryRecorder& recorder_;
  std::unique_ptr<WorkloadTable> table_;
  std::vector<WorkloadStatement> statements_;
  std::vector<PreparedConnection> connections_;  // indexed by NodeId
  cql::QueryParameters parameters_;
  std::function<void(PendingOperation&)> on_completed_;
  Timestamp epoch_;
  Timestamp last_timestamp_ = 0;
};

}  // namespace faultline
