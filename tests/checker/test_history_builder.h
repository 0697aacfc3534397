#pragma once

#include <string>
#include <vector>

#include "checker/check.h"
#include "checker/check_context.h"
#include "history/history_builder.h"
#include "topology/layout.h"
#include "topology/replication.h"

namespace faultline::testing {

// The client, coordinator, consistency levels and outcome of a test operation.
struct OperationOptions {
  ConsistencyLevel level = ConsistencyLevel::quorum;
  NodeId node = 0;
  std::uint32_t client = 0;  // 0: a new client for this operation
  Outcome outcome = Outcome::ok;
  Duration skew = 0s;  // of the clock that makes its timestamp
  bool final = false;
  ConsistencyLevel serial = ConsistencyLevel::any;
  std::string_view error;
};

using AnomalyNames = std::vector<std::string>;

// Each anomaly as `NAME` if nothing allows it, or `NAME:CAUSE`, sorted.
inline AnomalyNames list_anomalies(const History& history, void (*check)(CheckContext&)) {
  AnomalyNames names;
  for (const Anomaly& anomaly : check_history(history, {check}, ForbiddenAnomalies()).anomalies) {
    names.push_back(anomaly.name + (anomaly.cause.empty() ? "" : ":" + anomaly.cause));
  }
  std::ranges::sort(names);
  return names;
}

// Builds a history for a test. Events are 1 ms apart, and use key 0 by default.
class TestHistoryBuilder {
 public:
  static constexpr Timestamp epoch = 1'800'000'000'000'000;

  explicit TestHistoryBuilder(std::string_view topology = "dc1:3", Settings table_options = {},
                              Settings settings = {{"commitlog_sync", "batch"}},
                              bool server_timestamps = false)
      : server_timestamps_(server_timestamps) {
    const Layout layout = parse_topology(topology);
    builder_.record_metadata({.layout = layout,
                              .replication = to_cql(parse_rf("3", layout)),
                              .settings = std::move(settings),
                              .table_options = std::move(table_options),
                              .concurrency = 1'000'000,
                              .server_timestamps = server_timestamps,
                              .epoch = epoch,
                              .properties = {.can_map_commit_log = true,
                                             .has_verified_hint_drain = true,
                                             .reports_pending_handoffs = true}});
  }

  PendingOperation begin_operation(OperationFunction function, std::int64_t value,
                                   const OperationOptions& options,
                                   std::vector<std::int64_t> arguments = {}, Key key = 0) {
    PendingOperation call{{.invocation_time = now_ += 1ms,
                           .value = value,
                           .key = key,
                           .process = options.client != 0 ? options.client : ++last_process_,
                           .node = options.node,
                           .function = function,
                           .level = options.level,
                           .serial = options.serial,
                           .is_final = options.final},
                          std::move(arguments)};
    const Timestamp timestamp = epoch + to_micros(now_ + options.skew);
    if (function != OperationFunction::read) {
      if (!server_timestamps_) call.op.timestamp = timestamp;
      timestamps_[value] = timestamp;
    }
    builder_.record_invocation(call);
    call.op.outcome = options.outcome;
    call.error = options.error;
    return call;
  }
  void end_operation(PendingOperation call) {
    call.op.completion_time = now_ += 1ms;
    builder_.record_completion(call);
  }
  // Ends a read with the value, and by default with the write time that it was given.
  void end_operation(PendingOperation read, std::int64_t value, Timestamp write_time = no_value) {
    read.op.value = value;
    if (write_time == no_value && value != no_value && timestamps_.contains(value))
      write_time = timestamps_[value];
    read.op.timestamp = write_time;
    end_operation(std::move(read));
  }

  void add_write(std::int64_t value, const OperationOptions& options = {}) {
    end_operation(begin_operation(OperationFunction::write, value, options));
  }
  void add_insert(std::int64_t value, const OperationOptions& options = {}) {
    end_operation(begin_operation(OperationFunction::add, value, options));
  }
  void add_delete(const OperationOptions& options = {}) {
    end_operation(begin_operation(OperationFunction::remove, no_value, options));
  }
  void add_read(std::int64_t value, const OperationOptions& options = {},
                Timestamp write_time = no_value) {
    end_operation(begin_operation(OperationFunction::read, no_value, options), value, write_time);
  }
  void add_final_read(std::int64_t value) {
    add_read(value, {.level = ConsistencyLevel::all, .final = true});
  }
  void add_set_read(std::vector<std::int64_t> elements, const OperationOptions& options = {}) {
    PendingOperation call = begin_operation(OperationFunction::read, no_value, options);
    call.results = std::move(elements);
    end_operation(std::move(call));
  }

  void advance_time(Duration duration) { now_ += duration; }
  NemesisOperation begin_action(std::string_view name, NodeIds nodes, Layout layout = {},
                                Duration offset = 0s) {
    NemesisOperation action{.name = std::string(name),
                            .nodes = std::move(nodes),
                            .offset = offset,
                            .layout = std::move(layout),
                            .start_time = now_ += 1ms};
    builder_.record_action_start(action);
    return action;
  }
  void end_action(NemesisOperation action) {
    action.end_time = now_ += 1ms;
    action.succeeded = true;
    builder_.record_action_end(action);
  }
  void add_action(std::string_view name, NodeIds nodes, Duration offset = 0s, Layout layout = {}) {
    end_action(begin_action(name, std::move(nodes), std::move(layout), offset));
  }

  History take_history() { return builder_.take_history(); }

  AnomalyNames find_anomalies(void (*check)(CheckContext&)) {
    return list_anomalies(take_history(), check);
  }

 private:
  HistoryBuilder builder_;
  bool server_timestamps_;
  Time now_ = 0s;
  std::uint32_t last_process_ = 100;
  std::map<std::int64_t, Timestamp> timestamps_;
};

}  // namespace faultline::testing
