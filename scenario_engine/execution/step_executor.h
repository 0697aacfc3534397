#pragma once

#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "nemesis/fault_injector.h"
#include "runtime/async.h"
#include "scenario_engine/script/script.h"

namespace faultline::scenario {

// Executes individual steps on a running cluster. It does not check expectations. The executor and
// the steps must outlive its calls, unless the loop never runs again.
class StepExecutor {
 public:
  // `keyspace` is used by admin steps and for `$keyspace`. If `is_default_keyspace` is true, it is
  // also the default keyspace of statements.
  StepExecutor(FaultInjector& injector, std::string keyspace, bool is_default_keyspace = true);

  Target& get_target() { return target_; }
  FaultInjector& get_fault_injector() { return injector_; }

  // Executes a fault step or `settle`.
  void execute_step(const Step& step, const StatusCallback& done);

  struct StatementOptions {
    std::int64_t iteration = 1;
    // If true, `reach` drops only the requests of this statement's coordinator.
    bool in_parallel = false;
    Duration delay_after_response = 0s;  // with the `reach` rule still active
  };
  // Receives all pages merged into one response. The status is a failure if a link rule could not
  // be set, or if the nodes did not agree on a new schema.
  using ResponseCallback = std::function<void(const Status&, const cql::Response&)>;
  void execute_statement(const Statement& statement, const StatementOptions& options,
                         ResponseCallback on_response);

  // Records each later statement and its response as a `cql` event. `history` may be null.
  void set_statement_recorder(HistoryRecorder* history) { statement_recorder_ = history; }

  // Makes the keyspace the default of later statements.
  void use_keyspace(std::string keyspace);

 private:
  struct PagedResponse {
    cql::Response merged;
    std::size_t page_count = 0;
  };

  NodeIds find_unreachable_nodes(NodeId origin);
  NodeIds find_gossip_isolated_nodes(NodeId origin);

  Job make_convergence_job();
  Job make_schema_wait_job(NodeId origin);
  // Without `origin`, uses the first responsive node.
  Job make_ring_wait_job(std::optional<NodeId> origin);
  // Returns `apply_job`, which applies the operation of `step`, with the waits around it.
  Jobs add_convergence_waits(const Step& step, const Job& apply_job);
  void update_reach_rules(const StatusCallback& done);

  // Records the start of a statement, and returns a callback that records its response, which is
  // in `pages`, and then calls `done`.
  StatusCallback record_statement(const Statement& statement, const std::string& text,
                                  const std::shared_ptr<PagedResponse>& pages,
                                  const StatusCallback& done);
  void fetch_pages(NodeId coordinator, const std::string& text, cql::QueryParameters parameters,
                   const std::shared_ptr<PagedResponse>& pages, const StatusCallback& done);

  FaultInjector& injector_;
  Target& target_;
  HistoryRecorder* statement_recorder_ = nullptr;
  std::string keyspace_;
  std::string default_keyspace_;
  std::list<LinkRule> reach_rules_;        // of the statements in progress
  bool has_missed_schema_change_ = false;  // by a dead or partitioned node
  std::map<std::pair<NodeId, std::string>, std::unique_ptr<cql::Client>> clients_;  // by keyspace
};

}  // namespace faultline::scenario
