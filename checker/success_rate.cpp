#include "checker/success_rate.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "base/text.h"
#include "checker/evidence/rings.h"
#include "checker/evidence/witness_format.h"
#include "topology/quorum.h"

namespace faultline {
namespace {

// The time for clients to reconnect, and for peers to mark the node as up.
constexpr Duration recovery_time = 30s;
constexpr std::uint64_t min_failure_count = 10;

// The intervals in which each node had an active fault or was recovering from one. A partition's
// nodes include an endpoint of every dropped link, so all other nodes are fully connected.
class NodeFaultIntervals {
 public:
  explicit NodeFaultIntervals(const History& history) {
    const auto& actions = history.actions;
    for (auto injection = actions.begin(); injection != actions.end(); ++injection) {
      const bool leaves_nodes_available =
          injection->fault == fault::admin ||
          (injection->fault == fault::clock && !history.setup.server_timestamps);
      if (injection->name != action::inject || leaves_nodes_available) continue;
      const auto undo = std::find_if(injection, actions.end(), [&](const NemesisOperation& later) {
        return later.name == action::undo && later.fault == injection->fault;
      });
      const bool has_ended = undo != actions.end() && undo->succeeded;
      for (const NodeId node : injection->nodes) {
        std::vector<TimeInterval>& intervals = intervals_[node];
        intervals.push_back({injection->start_time,
                             std::max(has_ended ? undo->end_time + recovery_time : Time::max(),
                                      intervals.empty() ? Time() : intervals.back().to)});
      }
    }
  }

  bool is_affected(NodeId node, const Operation& op) const {
    const auto intervals = intervals_.find(node);
    if (intervals == intervals_.end()) return false;
    const auto interval =
        std::ranges::lower_bound(intervals->second, op.invocation_time, {}, &TimeInterval::to);
    return interval != intervals->second.end() && interval->from <= op.completion_time;
  }

 private:
  // In a node's list, both `from` and `to` are non-decreasing.
  struct TimeInterval {
    Time from;
    Time to;
  };
  std::map<NodeId, std::vector<TimeInterval>> intervals_;
};

struct RequestCounts {
  std::uint64_t request_count = 0;
  std::uint64_t failure_count = 0;
  const Operation* first_failure = nullptr;
};

Witness make_success_rate_witness(const History& history, std::int64_t minute_index,
                                  const RequestCounts& counts) {
  const Operation& first = *counts.first_failure;
  return {{first.index},
          fmt::format("In minute {}, {} of {} failed that should have succeeded. The first was {}: "
                      "{}.",
                      minute_index + 1, format_thousands(counts.failure_count),
                      format_count(counts.request_count, "request"),
                      format_operation(history, first), history.get_error(first)),
          fmt::format("Their coordinators, and the replicas that their consistency levels need, "
                      "had no fault for {}.",
                      format_duration(recovery_time))};
}

}  // namespace

void check_success_rate(CheckContext& context) {
  const History& history = context.history;
  const NodeFaultIntervals fault_intervals(history);
  const RingHistory& rings = context.replicas.get_rings();
  std::map<std::int64_t, RequestCounts> counts_by_minute;
  NodeIds unaffected_replicas;
  for (const Operation& op : history.operations) {
    // Paxos times out under contention alone.
    const bool may_contend = is_serial(op.level) || is_serial(op.serial);
    if (op.is_final || may_contend || op.end_index == no_index ||
        fault_intervals.is_affected(op.node, op))
      continue;
    const auto replicas = context.replicas.get_replicas(op.key, op.invocation_time);
    unaffected_replicas.assign(replicas.begin(), replicas.end());
    std::erase_if(unaffected_replicas,
                  [&](NodeId node) { return fault_intervals.is_affected(node, op); });
    if (!is_requirement_met(make_requirement(op.level, rings.get_nodes()[op.node].dc,
                                             rings.get_nodes(), rings.get_replication(), replicas),
                            unaffected_replicas)) {
      continue;
    }
    RequestCounts& counts = counts_by_minute[op.invocation_time / 1min];
    ++counts.request_count;
    if (op.is_ok()) continue;
    if (counts.failure_count == 0) counts.first_failure = &op;
    ++counts.failure_count;
  }
  for (const auto& entry : counts_by_minute) {
    const RequestCounts& counts = entry.second;
    if (counts.request_count >= min_failure_count)
      context.collector.mark_tested(anomaly::low_success_rate);
    if (counts.failure_count < min_failure_count ||
        counts.failure_count * 10 < counts.request_count)
      continue;
    context.collector.add_anomaly(
        {anomaly::low_success_rate, nullptr, counts.first_failure->key},
        [&] { return make_success_rate_witness(history, entry.first, counts); });
  }
}

}  // namespace faultline
