#include "cluster/existing/process_probe.h"

#include <fmt/core.h>

#include "runtime/async.h"

namespace faultline::existing {
namespace {

// A running node responds to a read of system.local within milliseconds.
constexpr Duration response_timeout = 2s;
// For a command that returns before its signal is delivered.
constexpr Duration kill_timeout = 5s;
constexpr Duration pause_timeout = 2s;

}  // namespace

void ProcessProbe::get_state(NodeId node, const std::function<void(ProcessState)>& handler) {
  std::unique_ptr<cql::Client>& client = clients_[node];
  if (!client) {
    client = session_.make_client(node, {.timeout = response_timeout},
                                  [this, node] { ++connection_counts_[node]; });
  }
  const Time deadline = session_.get_loop().get_time() + response_timeout;
  const auto on_response = [=, this](const cql::Response& response) {
    if (!response.error) {
      // The bundled server has no generation. It closes a connection only when it ends.
      const std::int64_t generation =
          response.get_row_count() > 0
              ? ResultRow(response, 0).get_integer("gossip_generation", connection_counts_[node])
              : 0;
      std::int64_t& last_generation = generations_.emplace(node, generation).first->second;
      const bool has_restarted = last_generation != generation;
      last_generation = generation;
      return handler(has_restarted ? ProcessState::restarted : ProcessState::responding);
    }
    if (session_.get_loop().get_time() >= deadline) return handler(ProcessState::timed_out);
    const bool is_disconnected = response.error->code == cql::ErrorCode::not_sent ||
                                 response.error->code == cql::ErrorCode::connection_lost;
    handler(is_disconnected ? ProcessState::disconnected : ProcessState::responding);
  };
  client->send_query("SELECT gossip_generation FROM system.local WHERE key = 'local'",
                     {.level = ConsistencyLevel::one}, on_response);
}

void ProcessProbe::inject_and_verify(NodeId node, const FaultType& fault,
                                     const std::function<bool()>& has_other_fault,
                                     const std::function<void(const StatusCallback&)>& inject,
                                     const StatusCallback& done) {
  const bool is_kill = &fault == &kill_fault;
  const auto on_initial_state = [=, this, &fault](ProcessState before) {
    const bool was_responding =
        before == ProcessState::responding || before == ProcessState::restarted;
    const auto check_effect = [=, this](const StatusCallback& on_complete,
                                        const RetryCallback& retry) {
      get_state(node, [=, this](ProcessState state) {
        const bool has_stopped =
            state == ProcessState::timed_out && was_responding && !has_other_fault();
        const bool is_gone =
            state == ProcessState::disconnected || state == ProcessState::restarted;
        if (has_stopped || (is_kill && is_gone)) return on_complete({});
        const char* observation = " still responds to queries";
        if (is_gone) observation = " has lost its connections instead";
        if (state == ProcessState::timed_out)
          observation = " times out, but may do so for another reason";
        retry(session_.describe_node(node) + observation);
      });
    };
    const auto on_checked = [done, &fault](const Status& status) {
      if (status.is_ok()) return done(status);
      done(Status::make_failure(
          fmt::format("the {} command succeeded but had no observed effect: {}", fault.name,
                      status.get_message())));
    };
    inject([=, this](const Status& status) {
      if (!status.is_ok()) return done(status);
      poll_until(session_.get_loop(), 100ms, is_kill ? kill_timeout : pause_timeout, check_effect,
                 on_checked);
    });
  };
  if (has_other_fault()) return on_initial_state(ProcessState::timed_out);
  get_state(node, on_initial_state);
}

}  // namespace faultline::existing
