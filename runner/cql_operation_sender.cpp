#include "runner/cql_operation_sender.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/bytes.h"
#include "cql/auth_errors.h"
#include "cql/unavailable.h"

namespace faultline {

CqlOperationSender::CqlOperationSender(const TestConfig& config, FaultInjector& injector,
                                       HistoryRecorder& recorder, Timestamp epoch,
                                       std::function<void(PendingOperation&)> on_completed)
    : config_(config),
      injector_(injector),
      recorder_(recorder),
      table_(config.workload->create_table()),
      statements_(table_->get_statements()),
      on_completed_(std::move(on_completed)),
      epoch_(epoch) {
  const TestMetadata metadata = make_test_metadata(config, epoch);
  for (WorkloadStatement& statement : statements_) {
    const bool may_apply = cql::may_apply_unavailable_write(
        metadata.server_product, metadata.server_version, statement.is_counter_update);
    // That is the kind of statement for which Unavailable is indeterminate.
    if (may_apply && statement.kind == cql::StatementKind::write) {
      statement.kind = cql::StatementKind::unlogged_batch;
    }
  }
}

void CqlOperationSender::send_operation(PendingOperation& pending) {
  Operation& op = pending.op;
  parameters_.values.clear();
  const std::size_t statement_index = table_->bind_values(pending, parameters_.values);
  const WorkloadStatement& statement = statements_[statement_index];
  const bool has_client_timestamp = !config_.server_timestamps && statement.accepts_timestamp();
  op.invocation_time = injector_.get_loop().get_time();
  if (has_client_timestamp && op.timestamp == no_value) op.timestamp = generate_timestamp(op.node);
  recorder_.record_invocation(pending);
  execute_statement(pending, statement_index, "");
}

// Requires that `parameters_.values` holds the operation's bound values.
void CqlOperationSender::execute_statement(PendingOperation& pending, std::size_t statement_index,
                                           const std::string& paging_state) {
  const Operation& op = pending.op;
  parameters_.timestamp = op.timestamp == no_value ? std::nullopt : std::optional(op.timestamp);
  parameters_.level = op.level;
  parameters_.serial = is_serial(op.serial) ? op.serial : ConsistencyLevel::serial;
  parameters_.page_size = statements_[statement_index].page_size;
  parameters_.paging_state = paging_state;
  PreparedConnection& connection = get_connection(op.node);
  connection.client->execute_statement(
      connection.statements[statement_index], parameters_,
      [this, &pending, statement_index](const cql::Response& response) {
        on_response(pending, statement_index, response);
      });
}

CqlOperationSender::PreparedConnection& CqlOperationSender::get_connection(NodeId node) {
  if (node >= connections_.size()) connections_.resize(node + 1);
  PreparedConnection& connection = connections_[node];
  if (!connection.client) {
    connection.client = injector_.get_target().make_client(node, {.keyspace = config_.keyspace});
    for (const WorkloadStatement& statement : statements_) {
      connection.statements.push_back(
          connection.client->register_statement(add_table_prefix(config_, statement.cql)));
    }
  }
  return connection;
}

// Returns strictly increasing timestamps from the steady clock, so that only a clock fault makes
// timestamp order differ from invocation order.
Timestamp CqlOperationSender::generate_timestamp(NodeId node) {
  last_timestamp_ =
      std::max(last_timestamp_ + 1, epoch_ + to_micros(injector_.get_loop().get_time()));
  return last_timestamp_ + to_micros(injector_.get_client_clock_offset(node));
}

void CqlOperationSender::on_response(PendingOperation& pending, std::size_t statement_index,
                                     const cql::Response& response) {
  pending.op.completion_time = injector_.get_loop().get_time();
  if (const auto& error = response.error) {
    const WorkloadStatement& statement = statements_[statement_index];
    if (error->code == cql::ErrorCode::syntax ||
        (error->code == cql::ErrorCode::unauthorized && !is_auth_unavailable(*error))) {
      throw HarnessError(fmt::format("{} rejects `{}`: {}", format_node_name(pending.op.node),
                                     statement.cql, error->message));
    }
    pending.op.outcome = cql::classify_error(*error, statement.kind);
    pending.error = cql::get_name(error->code);
    pending.results.clear();
  } else {
    pending.op.outcome = Outcome::ok;
    decode_response(pending, response);
    if (!response.paging_state.empty()) {
      parameters_.values.clear();
      execute_statement(pending, table_->bind_values(pending, parameters_.values),
                        response.paging_state);
      return;
    }
  }
  recorder_.record_completion(pending);
  on_completed_(pending);
}

void CqlOperationSender::decode_response(PendingOperation& pending,
                                         const cql::Response& response) const {
  try {
    table_->decode_response(response, pending);
  } catch (const MalformedBytesError& error) {
    throw HarnessError(fmt::format("cannot decode the response of {} to operation {}: {}",
                                   format_node_name(pending.op.node), pending.op.index,
                                   error.what()));
  }
}

}  // namespace faultline
