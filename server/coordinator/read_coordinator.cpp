#include "server/coordinator/read_coordinator.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace faultline::server {
namespace {

// Moves the nearest `candidates` that meet the requirement of `plan` to the front, and returns
// their count.
std::size_t select_contacts(const ReplicaPlan& plan, NodeIds& candidates) {
  if (plan.requirement.size() == 1) return plan.requirement.front().required_count;
  auto next = candidates.begin();
  for (const ReplicaQuota& quota : plan.requirement) {
    std::stable_partition(next, candidates.end(),
                          [&](NodeId node) { return contains(quota.nodes, node); });
    next += quota.required_count;
  }
  return next - candidates.begin();
}

// Returns the last token of the range that contains `token`, without wrapping around the ring.
Token get_range_end(const Placement& placement, Token token) {
  const Token end = placement.get_range(placement.find_range_index(token)).end;
  return end >= token ? end : std::numeric_limits<Token>::max();
}

}  // namespace

// A read of a token span, which proceeds range by range until it reaches the row limit.
struct ReadCoordinator::RangeScan {
  ReadCommand command;  // for the remaining tokens
  ConsistencyLevel level;
  Time start_time;
  ReadHandler done;
  ReadResult result;
};

void ReadCoordinator::coordinate_read(ReadCommand command, ConsistencyLevel level, Time start_time,
                                      ReadHandler done) {
  if (level == ConsistencyLevel::node_local) {
    read_locally(command, done);
    return;
  }
  if (!command.key) {
    if (command.after)
      command.tokens.first = std::max(command.tokens.first, command.after->key.token);
    if (command.tokens.first > command.tokens.last) {
      done(nullptr, {});
      return;
    }
    continue_scan(std::make_shared<RangeScan>(
        RangeScan{std::move(command), level, start_time, std::move(done)}));
    return;
  }
  ReplicaPlanPtr plan = replica_.ring.get_read_plan(replica_.get_replication(*command.table),
                                                    command.key->token, level);
  if (const auto error = check_available(*plan, replica_.members)) {
    done(&*error, {});
    return;
  }
  read_partition({.command = std::move(command),
                  .plan = std::move(plan),
                  .start_time = start_time,
                  .deadline = replica_.compute_deadline(
                      start_time, replica_.get_settings().read_request_timeout),
                  .done = std::move(done)});
}

void ReadCoordinator::read_locally(const ReadCommand& command, const ReadHandler& done) const {
  ReadResult result;
  try {
    result = replica_.store.read_partitions(command);
  } catch (const std::runtime_error&) {
    const cql::Error error = make_read_error({ConsistencyLevel::one, 1, 0, 1}, false);
    done(&error, {});
    return;
  }
  done(nullptr, std::move(result));
}

void ReadCoordinator::read_partition(ReadOperation read) {
  using SpeculativeRetryKind = SpeculativeRetry::SpeculativeRetryKind;
  const NodeSettings& settings = replica_.get_settings();
  const SpeculativeRetry& retry = read.command.table->options.speculative_retry;
  read.latencies = &latencies_[read.command.table->id];
  const std::optional<Duration> percentile_latency = read.latencies->get_percentile(
      retry.percentile, replica_.get_time(), settings.read_request_timeout);
  read.repair_speculation_delay =
      std::min(percentile_latency.value_or(Duration::max()), settings.write_request_timeout / 2);

  read.candidates = get_candidates(*read.plan);
  read.contacted_count = select_contacts(*read.plan, read.candidates);
  read.data_read_count = 1;
  const bool has_extra_replica = read.contacted_count < read.candidates.size();
  if (has_extra_replica && read.plan->level != ConsistencyLevel::each_quorum &&
      retry.kind != SpeculativeRetryKind::never) {
    if (retry.kind == SpeculativeRetryKind::always) {
      ++read.contacted_count;
      ++read.data_read_count;
    } else {
      const Duration delay = retry.kind == SpeculativeRetryKind::fixed
                                 ? retry.delay
                                 : percentile_latency.value_or(settings.read_request_timeout / 2);
      if (read.start_time + delay < read.deadline) read.speculate_at = read.start_time + delay;
    }
  }
  send_read(replica_, snitch_, std::move(read));
}

void ReadCoordinator::continue_scan(const std::shared_ptr<RangeScan>& scan) {
  const ReadCommand& remaining = scan->command;
  ReadOperation read{.command = remaining,
                     .plan = replica_.ring.get_read_plan(replica_.get_replication(*remaining.table),
                                                         remaining.tokens.first, scan->level),
                     .start_time = scan->start_time,
                     .deadline = replica_.compute_deadline(
                         scan->start_time, replica_.get_settings().range_request_timeout),
                     .repair_speculation_delay = replica_.get_settings().write_request_timeout / 2};
  if (const auto error = check_available(*read.plan, replica_.members)) {
    scan->done(&*error, {});
    return;
  }
  read.candidates = get_candidates(*read.plan);
  const Token last = read.command.tokens.last = merge_adjacent_ranges(read, remaining.tokens.last);
  read.data_read_count = read.contacted_count = select_contacts(*read.plan, read.candidates);

  read.done = [this, scan, last](const cql::Error* error, ReadResult part) {
    if (error != nullptr) {
      scan->done(error, {});
      return;
    }
    ReadCommand& command = scan->command;
    const std::size_t rows = command.limit == no_limit ? 0 : count_live_rows(command, part);
    std::ranges::move(part.partitions, std::back_inserter(scan->result.partitions));
    scan->result.stopped_at = std::move(part.stopped_at);
    if (scan->result.stopped_at || last == command.tokens.last) {
      scan->done(nullptr, std::move(scan->result));
      return;
    }
    command.tokens.first = last + 1;
    command.after.reset();
    command.limit -= std::min<std::size_t>(rows, command.limit - 1);
    // Deferred, because ranges that are read locally would otherwise recurse once per range.
    replica_.context.host.schedule_task(0ns, [this, scan] { continue_scan(scan); });
  };
  send_read(replica_, snitch_, std::move(read));
}

// Extends `read` over the following ranges, up to `last`, while their common replicas meet the
// requirement and a datacenter-local read stays local. Returns the last token included.
Token ReadCoordinator::merge_adjacent_ranges(ReadOperation& read, Token last) {
  const MemberTable& members = replica_.members;
  const Replication& replication = replica_.get_replication(*read.command.table);
  const Placement& placement = replica_.ring.get_placement(replication);
  const auto is_dc_local = [&](const NodeIds& candidates) {
    return std::all_of(candidates.begin(),
                       candidates.begin() + get_block_for(read.plan->requirement),
                       [&](NodeId node) { return members.get_dc(node) == members.get_dc(self); });
  };
  Token end = get_range_end(placement, read.command.tokens.first);
  for (; end < last; end = get_range_end(placement, end + 1)) {
    NodeIds common = read.candidates;
    std::erase_if(common,
                  [&](NodeId node) { return !contains(placement.get_replicas(end + 1), node); });
    if (!is_requirement_met(read.plan->requirement, common)) break;
    if (is_dc_local(read.candidates) && !is_dc_local(common)) break;
    read.candidates = std::move(common);
  }
  return std::min(end, last);
}

NodeIds ReadCoordinator::get_candidates(const ReplicaPlan& plan) {
  NodeIds candidates = replica_.filter_live_nodes(
      plan.requirement.size() == 1 ? plan.requirement.front().nodes : plan.replicas);
  snitch_.sort_by_latency(candidates);
  return candidates;
}

}  // namespace faultline::server
