#include <algorithm>

#include <fmt/core.h>

#include "base/contains.h"
#include "scenario_engine/execution/response_matcher.h"
#include "scenario_engine/execution/step_executor.h"
#include "scenario_engine/script/writer.h"
#include "topology/layout.h"

namespace faultline::scenario {
namespace {

// Above the longest of Cassandra's own timeouts, which is for TRUNCATE.
constexpr Duration client_timeout = 65s;
// A server whose paging never terminates must fail the scenario, not hang it.
constexpr std::size_t max_pages = 1'000'000;
// In bytes. Bounds the history of a large statement or response that is repeated many times.
constexpr std::size_t max_recorded_text_size = 4096;

// Returns the rule that drops requests to nodes outside `statement.reachable_nodes`, or nullopt if
// there is no such node.
std::optional<LinkRule> make_reach_rule(const Statement& statement, const Layout& layout,
                                        bool in_parallel) {
  using enum internode::MessageKind;
  LinkRule rule{.to = list_all_nodes(layout),
                .kinds = {write, read, read_repair, hint, batchlog, counter, paxos_prepare,
                          paxos_propose, paxos_commit}};
  // Otherwise any sender matches, because replicas forward writes for the coordinator, within their
  // datacenter or as counter leader.
  if (in_parallel) rule.from = {statement.coordinator};
  std::erase_if(rule.to, [&](NodeId node) {
    return !statement.reachable_nodes || node == statement.coordinator ||
           contains(*statement.reachable_nodes, node);
  });
  return rule.to.empty() ? std::nullopt : std::optional(rule);
}

}  // namespace

void StepExecutor::fetch_pages(NodeId coordinator, const std::string& text,
                               cql::QueryParameters parameters,
                               const std::shared_ptr<PagedResponse>& pages,
                               const StatusCallback& done) {
  std::unique_ptr<cql::Client>& client = clients_[{coordinator, default_keyspace_}];
  if (!client) client = target_.make_client(coordinator, {default_keyspace_, client_timeout});
  client->send_query(text, parameters, [=, this](cql::Response page) mutable {
    cql::Response& merged = pages->merged;
    parameters.paging_state = page.paging_state;
    if (page.error || !page.columns || !merged.columns) {
      merged = std::move(page);
    } else {
      std::ranges::move(page.cells, std::back_inserter(merged.cells));
    }
    if (parameters.paging_state.empty()) return done({});
    ++pages->page_count;
    if (pages->page_count == max_pages) {
      return done(
          Status::make_failure(fmt::format("the result has more than {} pages", max_pages)));
    }
    fetch_pages(coordinator, text, parameters, pages, done);
  });
}

StatusCallback StepExecutor::record_statement(const Statement& statement, const std::string& text,
                                              const std::shared_ptr<PagedResponse>& pages,
                                              const StatusCallback& done) {
  if (statement_recorder_ == nullptr) return done;
  NemesisOperation event{
      .name = "cql",
      .nodes = {statement.coordinator},
      .text = fmt::format("{}: {}", get_name(statement.consistency_level),
                          std::string_view(text).substr(0, max_recorded_text_size)),
      .start_time = target_.get_loop().get_time()};
  statement_recorder_->record_action_start(event);
  return [this, event, pages, done](const Status& status) mutable {
    const cql::Response& response = pages->merged;
    event.end_time = target_.get_loop().get_time();
    event.text = to_text(make_expectation(response)).substr(0, max_recorded_text_size);
    event.succeeded = status.is_ok() && !response.error;
    event.error = response.error ? response.error->message : status.get_message();
    statement_recorder_->record_action_end(event);
    done(status);
  };
}

void StepExecutor::update_reach_rules(const StatusCallback& done) {
  injector_.set_statement_rules({reach_rules_.begin(), reach_rules_.end()}, done);
}

void StepExecutor::execute_statement(const Statement& statement, const StatementOptions& options,
                                     ResponseCallback on_response) {
  const auto pages = std::make_shared<PagedResponse>();
  const Job send = [this, &statement, pages,
                    iteration = options.iteration](const StatusCallback& done) {
    cql::QueryParameters parameters{.level = statement.consistency_level,
                                    .serial = statement.serial_level,
                                    .timestamp = statement.timestamp,
                                    .page_size = statement.page_size};
    const Duration client_offset = injector_.get_client_clock_offset(statement.coordinator);
    if (statement.clock_offset || (client_offset != 0s && !statement.timestamp)) {
      parameters.timestamp = target_.get_loop().get_wall_clock() +
                             to_micros(statement.clock_offset.value_or(client_offset));
    }
    const std::string text = substitute_variable(
        substitute_variable(statement.text, "keyspace", keyspace_), "i", std::to_string(iteration));
    fetch_pages(statement.coordinator, text, parameters, pages,
                record_statement(statement, text, pages, done));
  };
  const Job apply_response = [this, coordinator = statement.coordinator,
                              pages](const StatusCallback& done) {
    if (!pages->merged.keyspace.empty()) use_keyspace(pages->merged.keyspace);
    if (pages->merged.schema_changed) {
      make_schema_wait_job(coordinator)(done);
    } else {
      done({});
    }
  };
  const Job delay_after_response =
      [this, delay_after_response = options.delay_after_response](const StatusCallback& done) {
        target_.get_loop().schedule_task(delay_after_response, [done] { done({}); });
      };
  const StatusCallback report = [pages, on_response = std::move(on_response)](
                                    const Status& status) { on_response(status, pages->merged); };

  const auto rule = make_reach_rule(statement, target_.get_layout(), options.in_parallel);
  if (!rule)
    return run_sequentially(target_.get_loop(), {send, apply_response, delay_after_response},
                            report);
  const auto rule_iterator = reach_rules_.insert(reach_rules_.end(), *rule);
  const Job install_rule = [this](const StatusCallback& done) { update_reach_rules(done); };
  run_sequentially(target_.get_loop(), {install_rule, send, apply_response, delay_after_response},
                   [this, rule_iterator, report](const Status& status) {
                     reach_rules_.erase(rule_iterator);
                     update_reach_rules([status, report](const Status& removal_status) {
                       report(status.is_ok() ? removal_status : status);
                     });
                   });
}

}  // namespace faultline::scenario
