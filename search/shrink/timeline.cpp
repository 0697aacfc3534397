#include "search/shrink/timeline.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <span>

#include "base/contains.h"

namespace faultline {
namespace {

// A request that arrives this long after its operation completed counts as not delivered. It
// exceeds the usual latency between datacenters.
constexpr Duration max_delivery_lag = 100ms;

Time find_phase_start(const History& history, std::string_view phase) {
  const auto found = std::ranges::find(history.actions, phase, &NemesisOperation::name);
  return found == history.actions.end() ? Time::max() : found->start_time;
}

// The timestamp of `write`, estimated from its coordinator's clock if the server assigned it.
Timestamp estimate_timestamp(const RecordedRun& run, const Operation& write) {
  if (write.timestamp != no_value) return write.timestamp;
  Duration offset = 0s;
  for (const AppliedOperation& applied : run.faults) {
    if (applied.start_time > write.invocation_time) break;
    const auto* clock = std::get_if<ClockOperation>(&applied.operation);
    if (clock != nullptr && contains(clock->nodes, write.node)) offset = clock->offset;
  }
  return run.history.setup.epoch + to_micros(write.invocation_time + offset);
}

// Returns `op` as it was invoked.
PendingOperation make_invocation(const RecordedRun& run, const Operation& op) {
  const auto arguments = run.history.get_arguments(op);
  PendingOperation call{.op = {.key = op.key,
                               .process = op.process,
                               .node = op.node,
                               .function = op.function,
                               .level = op.level,
                               .serial = op.serial,
                               .is_final = op.is_final},
                        .arguments = {arguments.begin(), arguments.end()}};
  if (op.is_read()) return call;
  if (op.function != OperationFunction::cas) call.op.value = op.value;
  call.op.timestamp = estimate_timestamp(run, op);
  return call;
}

// Returns the requests that the coordinator of `op` sent about its key while it was pending.
std::vector<RecordedRequest> find_requests(const RecordedRun& run, const Operation& op) {
  std::vector<RecordedRequest> requests;
  for (auto request = std::ranges::lower_bound(run.requests, op.invocation_time, {},
                                               &RecordedRequest::send_time);
       request != run.requests.end() && request->send_time <= op.completion_time; ++request) {
    using enum internode::MessageKind;
    if (request->key != op.key || request->from != op.node || request->kind == hint) continue;
    const bool is_for_read = request->kind == read || request->kind == read_repair;
    const bool uses_paxos = is_serial(op.level) || is_serial(op.serial);
    if (uses_paxos || is_for_read == op.is_read()) requests.push_back(*request);
  }
  return requests;
}

// A write reaches every node that its requests did not miss, since replicas forward it. A read
// reaches only the nodes that it queried.
std::optional<NodeIds> find_reached_nodes(const Operation& op,
                                          std::span<const RecordedRequest> requests,
                                          std::size_t node_count) {
  std::set<NodeId> reached{op.node};
  std::set<NodeId> missed;
  for (const RecordedRequest& request : requests) {
    if (request.arrival_time && *request.arrival_time - max_delivery_lag <= op.completion_time) {
      reached.insert(request.to);
    } else {
      missed.insert(request.to);
    }
  }
  NodeIds nodes(node_count);
  std::iota(nodes.begin(), nodes.end(), 0);
  std::erase_if(nodes, [&](NodeId node) {
    return op.is_read() ? !reached.contains(node) : missed.contains(node);
  });
  if (requests.empty() || op.is_final || nodes.size() == node_count) return std::nullopt;
  return nodes;
}

void add_late_kinds(const Operation& op, std::span<const RecordedRequest> requests,
                    Timeline& timeline) {
  for (const RecordedRequest& request : requests) {
    const bool is_late = !request.arrival_time || *request.arrival_time > op.completion_time;
    if (is_late && !contains(timeline.late_kinds, request.kind)) {
      timeline.late_kinds.push_back(request.kind);
    }
  }
}

// Of the repairs of a replica comparison, keeps only the last before `last_op`.
void add_faults(const RecordedRun& run, const Operation& last_op, Timeline& timeline) {
  const Time comparison_time = find_phase_start(run.history, action::compare_replicas);
  std::optional<TimelineEntry> final_repair;
  for (const AppliedOperation& applied : run.faults) {
    if (applied.start_time > last_op.completion_time) break;
    if (std::holds_alternative<JoinOperation>(applied.operation)) ++timeline.node_count;
    TimelineEntry entry{{.fault = applied.operation}, applied.start_time, applied.end_time};
    if (applied.start_time >= comparison_time) {
      entry.step.is_final_repair = true;
      final_repair = entry;
    } else {
      timeline.entries.push_back(entry);
    }
  }
  if (final_repair && last_op.is_replica_read()) timeline.entries.push_back(*final_repair);
}

}  // namespace

Timeline extract_timeline(const RecordedRun& run, const Witness& witness) {
  Timeline timeline{.node_count = run.history.setup.layout.size()};
  std::set<Key> keys;
  const Operation* last_op = nullptr;
  for (const std::uint64_t index : witness.ops) {
    const Operation* op = run.history.find_operation(index);
    if (op == nullptr) continue;
    keys.insert(op->key);
    if (last_op == nullptr || op->end_index > last_op->end_index) last_op = op;
  }
  if (last_op == nullptr) return timeline;

  add_faults(run, *last_op, timeline);
  for (const Operation& op : run.history.operations) {
    if (op.index > last_op->end_index) break;
    if (!keys.contains(op.key)) continue;
    if (op.is_replica_read() && !last_op->is_replica_read()) continue;
    const std::vector<RecordedRequest> requests = find_requests(run, op);
    const bool is_in_witness = contains(witness.ops, op.index);
    timeline.entries.push_back(
        {{make_invocation(run, op), find_reached_nodes(op, requests, timeline.node_count)},
         op.invocation_time,
         op.completion_time,
         is_in_witness});
    if (is_in_witness || !op.is_ok()) add_late_kinds(op, requests, timeline);
  }
  std::ranges::stable_sort(timeline.entries, {}, &TimelineEntry::start_time);
  return timeline;
}

}  // namespace faultline
