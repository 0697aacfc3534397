#include "cluster/existing/replay.h"

#include <algorithm>

#include <fmt/core.h>

#include "cluster/existing/settings.h"
#include "runtime/async.h"
#include "runtime/wait.h"

namespace faultline::existing {
namespace {

// Constants in the servers' source code.
constexpr Duration hint_dispatch_interval = 10s;
constexpr Duration cassandra_batchlog_interval = 10s;
constexpr Duration scylla_batchlog_interval = 60s;

constexpr Duration timer_margin = 2s;

// What one poll of a node has found.
struct ReplayBacklog {
  bool has_hints = false;
  std::set<std::string> batch_ids;
  std::string error;  // why it is incomplete
};

// Polls one node.
//
// Cassandra shows no hint that is in a buffer or in the file being written. The buffer is flushed
// within hints_flush_period, and the file is closed at the next dispatch; it is then in
// system_views.pending_hints, or keeps the HintsDispatcher pool busy, until it is delivered. So a
// node has no hints once both have been empty for the sum of those periods.
class ReplayMonitor : public std::enable_shared_from_this<ReplayMonitor> {
 public:
  ReplayMonitor(ClusterContext& context, NodeId node)
      : context_(context),
        node_(node),
        start_time_(context.session.get_loop().get_time()),
        last_activity_(start_time_) {
    const Settings& settings = context.cluster.settings;
    const Duration write_timeout = get_duration_setting(settings, "write_request_timeout", 2s);
    hint_latency_ = write_timeout + get_duration_setting(settings, "hints_flush_period", 10s) +
                    hint_dispatch_interval + timer_margin;
    const Duration batch_latency =
        2 * write_timeout + timer_margin +
        (context.cluster.is_scylla ? scylla_batchlog_interval : cassandra_batchlog_interval);
    replay_latency_ = std::max(hint_latency_ + hint_dispatch_interval, batch_latency);
  }

  void wait_until_empty(Duration timeout, const StatusCallback& done) {
    const auto attempt = [self = shared_from_this()](const StatusCallback& on_complete,
                                                     const RetryCallback& retry) {
      const auto backlog = std::make_shared<ReplayBacklog>();
      self->read_backlog(
          backlog, [=](const Status&) { self->evaluate_backlog(*backlog, on_complete, retry); });
    };
    poll_until(context_.session.get_loop(), 500ms, timeout + replay_latency_ + hint_latency_,
               attempt, done);
  }

 private:
  void evaluate_backlog(const ReplayBacklog& backlog, const StatusCallback& done,
                        const RetryCallback& retry) {
    const Time now = context_.session.get_loop().get_time();
    const std::string node = context_.session.describe_node(node_);
    if (!backlog.error.empty()) {
      last_activity_ = now;
      const std::string message =
          fmt::format("the hints and batches of {} cannot be observed: {}", node, backlog.error);
      if (batch_ids_ || now < start_time_ + replay_latency_) return retry(message);
      return done(Status::make_failure(message));
    }
    // Batches that other clients have written since the first poll do not matter.
    if (!batch_ids_) batch_ids_ = backlog.batch_ids;
    const bool had_batches = !batch_ids_->empty();
    std::erase_if(*batch_ids_, [&](const auto& id) { return !backlog.batch_ids.contains(id); });
    // The replay of a batch can write hints.
    if (had_batches || backlog.has_hints) last_activity_ = now;
    if (had_batches) return retry(node + " still holds batches to replay");
    if (backlog.has_hints) return retry(node + " still holds hints");
    if (context_.cluster.is_scylla || now >= last_activity_ + hint_latency_) return done({});
    retry(node + " may still buffer hints");
  }

  void read_backlog(const std::shared_ptr<ReplayBacklog>& backlog, const StatusCallback& done) {
    if (context_.cluster.is_scylla) return read_scylla_backlog(backlog, done);
    const StatusCallback on_query_done = make_countdown_callback(3, done);
    query_table("system.batches", "id", "", backlog, on_query_done,
                [=](const ResultRow& row) { backlog->batch_ids.insert(row.get_text("id")); });
    query_table("system_views.pending_hints", "host_id", "", backlog, on_query_done,
                [=](const ResultRow&) { backlog->has_hints = true; });
    query_table("system_views.thread_pools", "active_tasks, pending_tasks",
                " WHERE name = 'HintsDispatcher'", backlog, on_query_done,
                [=](const ResultRow& row) {
                  if (row.get_integer("active_tasks") + row.get_integer("pending_tasks") > 0) {
                    backlog->has_hints = true;
                  }
                });
  }

  // A sync point covers every hint that exists at its creation, so it follows the batches.
  void read_scylla_backlog(const std::shared_ptr<ReplayBacklog>& backlog,
                           const StatusCallback& done) {
    const StatusCallback on_query_done = make_countdown_callback(2, [=, this](const Status&) {
      const bool has_batches = !batch_ids_ || !batch_ids_->empty();
      if (!backlog->error.empty() || (has_batches && !backlog->batch_ids.empty())) return done({});
      context_.admin.wait_for_hint_sync_point(node_, [=](const Status& status) {
        backlog->error = status.get_message();
        done({});
      });
    });
    const auto add_batch = [=](const ResultRow& row) {
      backlog->batch_ids.insert(row.get_text("id"));
    };
    query_table("system.batchlog", "id", "", backlog, on_query_done, add_batch);
    query_table("system.batchlog_v2", "id", "", backlog, on_query_done, add_batch);
  }

  void query_table(const std::string& table, std::string_view columns, std::string_view condition,
                   const std::shared_ptr<ReplayBacklog>& backlog, const StatusCallback& done,
                   const std::function<void(const ResultRow&)>& on_row) {
    const auto on_response = [=](const cql::Response& response) {
      const auto& error = response.error;
      // Only recent versions of ScyllaDB have this table.
      const bool is_absent =
          table == "system.batchlog_v2" && error && error->code == cql::ErrorCode::invalid;
      if (error && !is_absent) backlog->error = fmt::format("{}: {}", table, error->message);
      for (const ResultRow& row : get_rows(response)) on_row(row);
      done({});
    };
    context_.session.query_node(node_,
                                fmt::format("SELECT {} FROM {}{}", columns, table, condition),
                                ConsistencyLevel::one, on_response);
  }

  ClusterContext& context_;
  NodeId node_;
  Time start_time_;
  Time last_activity_;
  Duration hint_latency_{};    // from a write until its hint is visible
  Duration replay_latency_{};  // from a write until the replay of its hint or batch has begun
  std::optional<std::set<std::string>> batch_ids_;  // still pending since the first complete poll
};

}  // namespace

void wait_until_replayed(ClusterContext& context, Duration timeout, const StatusCallback& done) {
  const auto wait_for_node = [&](NodeId node, const StatusCallback& on_node_done) {
    const FaultScripts scripts(context.cluster.file, context.session.get_variables(node));
    if (const auto command = scripts.get_user_command("wait_for_replay")) {
      context.shell.run_commands(node, "wait_for_replay", {*command}, on_node_done);
    } else {
      std::make_shared<ReplayMonitor>(context, node)->wait_until_empty(timeout, on_node_done);
    }
  };
  context.session.for_each_node(wait_for_node, done);
}

}  // namespace faultline::existing
