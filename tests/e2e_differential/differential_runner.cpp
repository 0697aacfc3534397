#include "tests/e2e_differential/differential_runner.h"

#include "base/text.h"
#include "cql/value_text.h"
#include "runtime/wait.h"
#include "scenario_engine/execution/response_matcher.h"
#include "scenario_engine/script/writer.h"
#include "topology/layout.h"

namespace faultline::differential {
namespace {

using scenario::Step;
using scenario::StepType;

constexpr int max_shrink_run_count = 60;

Step make_statement_step(std::string text) { return {.statement = {std::move(text)}}; }

bool is_select(const Step& step) { return step.statement.text.starts_with("SELECT"); }

// Formats the parts of `response` that must match: the error code, or the column metadata and
// values.
std::string format_outcome(const cql::Response& response) {
  if (response.error) return std::string(get_name(response.error->code));
  if (!response.columns) return response.schema_changed ? "schema changed" : "done";
  std::string text;
  for (const cql::Column& column : *response.columns) {
    text += column.name + " " + get_name(column.type) + "; ";
  }
  for (std::size_t i = 0; i < response.cells.size(); ++i) {
    const std::size_t column = i % response.columns->size();
    text += column == 0 ? "\n    " : " | ";
    text += cql::format_literal((*response.columns)[column].type, response.cells[i]);
  }
  return text;
}

// An internal exception in Cassandra is not behavior that the bundled server should reproduce.
bool has_internal_error(const cql::Response& cassandra) {
  return cassandra.error && (cassandra.error->code == cql::ErrorCode::server ||
                             cassandra.error->code == cql::ErrorCode::read_failure);
}

std::string format_response(const cql::Response& response) {
  return format_outcome(response) + (response.error ? ": " + response.error->message : "");
}

}  // namespace

DifferentialRunner::ServerUnderTest::ServerUnderTest(const std::string& name)
    : session({.target = name,
               .layout = parse_topology("dc1:1"),
               .settings = {{"commitlog_sync", "periodic"}}}) {
  session.start_cluster(logs.get_path());
  client = target->make_client(0, {.timeout = 60s});
}

cql::Response DifferentialRunner::ServerUnderTest::execute_step(const Step& step,
                                                                const std::string& keyspace) const {
  if (step.type != StepType::cql) {
    const auto verb = std::get<MaintenanceOperation>(step.operation).command;
    const Status status = wait_for_callback(target->get_loop(), [&](const StatusCallback& done) {
      target->get_controls().admin->run_admin_command(0, {verb, keyspace}, done);
    });
    if (!status.is_ok()) throw HarnessError(status.get_message());
    return {};
  }
  const std::string text = scenario::substitute_variable(step.statement.text, "keyspace", keyspace);
  cql::QueryParameters parameters{.page_size = step.statement.page_size};
  std::vector<cql::Value> cells;
  while (true) {
    auto page = wait_for_callback<cql::Response>(target->get_loop(), [&](const auto& handler) {
      client->send_query(text, parameters, handler);
    });
    cells.insert(cells.end(), page.cells.begin(), page.cells.end());
    parameters.paging_state = page.paging_state;
    if (!page.paging_state.empty() && cells.size() < 100'000) continue;
    page.cells = std::move(cells);
    return page;
  }
}

std::vector<ResponseMismatch> DifferentialRunner::run_steps(const StepList& steps) {
  const std::string keyspace = "ks" + std::to_string(++keyspace_count_);
  for (const ServerUnderTest* server : {&bundled_, &cassandra_}) {
    server->execute_step(make_statement_step("CREATE KEYSPACE $keyspace WITH replication = "
                                             "{'class': 'NetworkTopologyStrategy', 'dc1': 1}"),
                         keyspace);
    const cql::Response use_response =
        server->execute_step(make_statement_step("USE $keyspace"), keyspace);
    if (use_response.error) throw HarnessError(use_response.error->message);
  }
  std::vector<ResponseMismatch> differences;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const cql::Response bundled = bundled_.execute_step(steps[i], keyspace);
    const cql::Response cassandra = cassandra_.execute_step(steps[i], keyspace);
    statement_count += steps[i].type == StepType::cql ? 1 : 0;
    if (format_outcome(bundled) == format_outcome(cassandra)) {
      rejected_count += cassandra.error ? 1 : 0;
      nonempty_result_count += !cassandra.error && !cassandra.cells.empty() ? 1 : 0;
      continue;
    }
    if (has_internal_error(cassandra)) {
      ++internal_error_count;
      if (is_select(steps[i]) || bundled.error) continue;
      break;
    }
    differences.push_back({i, cassandra,
                           steps[i].statement.text +
                               "\n  Cassandra: " + format_response(cassandra) +
                               "\n  bundled:   " + format_response(bundled)});
    if (!is_select(steps[i]) && !(bundled.error && cassandra.error)) break;
  }
  // Each table costs Cassandra a megabyte of its small heap.
  for (const ServerUnderTest* server : {&bundled_, &cassandra_})
    server->execute_step(make_statement_step("DROP KEYSPACE $keyspace"), keyspace);
  return differences;
}

std::string DifferentialRunner::shrink_steps(const StepList& steps, ResponseMismatch difference) {
  StepList kept(steps.begin(), steps.begin() + difference.step);
  std::erase_if(kept, is_select);
  kept.push_back(steps[difference.step]);
  const auto is_schema_step = [](const Step& step) {
    return step.statement.text.starts_with("CREATE T");
  };
  const std::size_t first = std::ranges::count_if(kept, is_schema_step);

  int run_count = 0;
  for (std::size_t chunk = kept.size(); chunk > 0; chunk /= 2) {
    for (std::size_t index = first; index + 1 < kept.size() && run_count < max_shrink_run_count;) {
      ++run_count;
      StepList candidate = kept;
      candidate.erase(candidate.begin() + index,
                      candidate.begin() + std::min(index + chunk, kept.size() - 1));
      const std::vector<ResponseMismatch> found = run_steps(candidate);
      if (found.empty() || found.back().step + 1 != candidate.size()) {
        index += chunk;
      } else {
        kept = std::move(candidate);
        difference = found.back();
      }
    }
  }
  // The preceding steps may be ones that both servers reject.
  for (Step& step : kept) step.statement.alternatives.push_back({.error = cql::ErrorCode::invalid});
  kept.back().statement.alternatives = {scenario::make_expectation(difference.cassandra)};
  return scenario::to_toml({.title = "The bundled server answers as Cassandra does",
                            .topology = "dc1:1",
                            .rf = "1",
                            .steps = kept});
}

}  // namespace faultline::differential
