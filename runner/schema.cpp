#include "runner/schema.h"

#include <fmt/core.h>

#include "cluster/convergence.h"
#include "runtime/wait.h"
#include "workloads/table_options.h"

namespace faultline {
namespace {

void require_success(const std::string& statement, const cql::Response& response) {
  if (!response.error) return;
  const std::string message = fmt::format("`{}` failed: {}", statement, response.error->message);
  const cql::ErrorCode code = response.error->code;
  if (code == cql::ErrorCode::config || code == cql::ErrorCode::invalid ||
      code == cql::ErrorCode::syntax) {
    throw InputError(message);
  }
  throw HarnessError(message);
}

void execute_ddl(FaultInjector& injector, const std::string& keyspace,
                 const std::string& statement) {
  const auto client = injector.get_target().make_client(injector.get_members().front(),
                                                        {.keyspace = keyspace, .timeout = 60s});
  const auto response = wait_for_callback<cql::Response>(
      injector.get_loop(), [&](auto done) { client->send_query(statement, {}, std::move(done)); });
  require_success(statement, response);
}

// Executing without bound values fails, but only after the statement has been prepared.
void validate_by_preparing(FaultInjector& injector, const std::string& keyspace,
                           const std::string& statement) {
  const auto client =
      injector.get_target().make_client(injector.get_members().front(), {.keyspace = keyspace});
  const cql::Client::StatementId id = client->register_statement(statement);
  const auto response = wait_for_callback<cql::Response>(
      injector.get_loop(), [&](auto done) { client->execute_statement(id, {}, std::move(done)); });
  if (!client->get_bind_markers(id)) require_success(statement, response);
}

}  // namespace

void create_schema(const TestConfig& config, FaultInjector& injector) {
  // For an existing cluster, the target creates the keyspace.
  if (!config.cluster.existing) {
    execute_ddl(injector, "",
                fmt::format("CREATE KEYSPACE IF NOT EXISTS {} WITH replication = {}",
                            config.keyspace, to_cql(config.replication)));
  }
  for (const std::string& statement :
       config.workload->create_table()->get_schema(format_table_options(config.table_options))) {
    execute_ddl(injector, config.keyspace, add_table_prefix(config, statement));
  }
  const Status agreement = wait_for_callback(injector.get_loop(), [&](StatusCallback done) {
    wait_for_schema_agreement(injector.get_target(), 90s, std::move(done));
  });
  if (!agreement.is_ok()) throw HarnessError(agreement.get_message());
  // An error in a user's statement would otherwise only make every operation fail.
  if (config.workload->key_pattern.empty()) return;
  for (const WorkloadStatement& statement : config.workload->create_table()->get_statements())
    validate_by_preparing(injector, config.keyspace, add_table_prefix(config, statement.cql));
}

}  // namespace faultline
