#include "search/shrink/statement_formatter.h"

#include "cql/value_text.h"
#include "runner/cluster_session.h"
#include "runtime/wait.h"
#include "scenario_engine/execution/script_interpreter.h"

namespace faultline {

StatementFormatter::StatementFormatter(const TestConfig& test)
    : table_(test.workload->create_table()), statements_(table_->get_statements()) {
  scenario::Script script{.topology = "dc1:1", .rf = "1"};
  for (const std::string& text : table_->get_schema(""))
    script.steps.push_back({.statement = {.text = text}});
  ClusterSession session(scenario::make_cluster_config(script, {}));
  session.start_cluster();
  Result unused;
  scenario::run_script_on_target(session.get_fault_injector(), script, test.keyspace, unused);

  const auto client = session.get_target().make_client(0, {.keyspace = test.keyspace});
  for (const WorkloadStatement& statement : statements_) {
    // Executing without values fails, but prepares the statement first.
    const cql::Client::StatementId id = client->register_statement(statement.cql);
    wait_for_callback<cql::Response>(
        session.get_loop(), [&](auto done) { client->execute_statement(id, {}, std::move(done)); });
    markers_.push_back(client->get_bind_markers(id));
    if (!markers_.back()) throw InputError("the bundled server cannot prepare " + statement.cql);
  }
}

const WorkloadStatement& StatementFormatter::get_statement(const PendingOperation& call) const {
  std::vector<cql::Value> unused;
  return statements_[table_->bind_values(call, unused)];
}

std::string StatementFormatter::format_statement(const PendingOperation& call) const {
  std::vector<cql::Value> values;
  const std::size_t statement_index = table_->bind_values(call, values);
  std::string text;
  std::size_t next = 0;
  for (const char c : statements_[statement_index].cql) {
    if (c != '?') {
      text += c;
      continue;
    }
    text += cql::format_literal(markers_[statement_index]->at(next).type, values.at(next));
    ++next;
  }
  return text;
}

}  // namespace faultline
