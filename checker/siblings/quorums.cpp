#include "checker/siblings/quorums.h"

#include <algorithm>

#include <fmt/core.h>

#include "base/contains.h"
#include "base/text.h"

namespace faultline::kv {
namespace {

// A client that coordinates keeps its view of the ring for a second.
constexpr Duration ring_cache_ttl = 1s;

// A replica that acknowledges on receipt has synced the write within this window.
constexpr LossWindows receipt_windows{2500ms, 2500ms};

NodeIds get_nodes(const std::vector<const NodeLoss*>& losses, bool is_total) {
  NodeIds nodes;
  for (const NodeLoss* loss : losses) {
    if (loss->is_total() == is_total) nodes.push_back(loss->node);
  }
  return nodes;
}

// The injection that encloses a ring change ends once every node has learned of the change.
Time compute_convergence_time(const NemesisOperation& change, const History& history) {
  const auto injection = std::find_if(
      history.actions.rbegin(), history.actions.rend(), [&](const NemesisOperation& action) {
        return action.index < change.index && action.name == action::inject &&
               action.fault == change.fault;
      });
  const NemesisOperation& enclosing = injection == history.actions.rend() ? change : *injection;
  return enclosing.succeeded ? enclosing.end_time + ring_cache_ttl : Time::max();
}

int count_guaranteed_primaries(const Quorum& quorum, const Operation& op) {
  return std::max(quorum.primary_count, quorum.get_required_count() - op.fallback_count);
}

}  // namespace

QuorumOverlapModel::QuorumOverlapModel(const History& history)
    : rules_(parse_store_config(history.setup.settings)),
      is_drained_(history.has_successful_action(action::drain) &&
                  history.setup.properties.reports_pending_handoffs),
      losses_(history, ServerBehavior(history.setup).commit_log_windows),
      lost_receipts_(history, receipt_windows) {
  rings_.emplace_back(history.setup.layout, rules_);
  for (const NemesisOperation& action : history.actions) {
    if (action.layout.empty()) continue;
    rings_.emplace_back(action.layout, rules_);
    moves_.push_back({&action, compute_convergence_time(action, history)});
  }
}

QuorumOverlapModel::MissJustification QuorumOverlapModel::justify_miss(const Operation& write,
                                                                       const Operation& read,
                                                                       bool is_not_found) const {
  const int n = rules_.n;
  const int write_quorum_size = rules_.write.get_required_count();
  // Without notfound_ok, a read reports no value once too few replicas are left for its quorum.
  const Quorum read_quorum = is_not_found && !rules_.notfound_ok
                                 ? Quorum{std::min(rules_.read.get_required_count(),
                                                   n - rules_.read.get_required_count() + 1)}
                                 : rules_.read;
  const int read_quorum_size = read.is_final ? n : read_quorum.get_required_count();
  if (write_quorum_size + read_quorum_size <= n) {
    return {
        &cause::levels_do_not_overlap,
        fmt::format(
            "The write waited for {} of {} replicas and the read for {}: they need not overlap.",
            write_quorum_size, n, read_quorum_size)};
  }
  const int write_primary_count = count_guaranteed_primaries(rules_.write, write);
  const int read_primary_count = read.is_final ? n : count_guaranteed_primaries(read_quorum, read);
  const std::string arithmetic = fmt::format(
      "Of the key's {} primary replicas, {} certainly had the write and {} responded to the read",
      n, write_primary_count, read_primary_count);
  int shared_count = write_primary_count + read_primary_count - n;
  // After a drain, all handoffs are complete. Riak's fallbacks may all have been on one host.
  const bool is_handoff_complete = read.is_final && is_drained_;
  if (is_handoff_complete)
    shared_count = rules_.flavor->fallback == FallbackPolicy::next_host
                       ? write_quorum_size
                       : std::max(1, write_primary_count);
  if (shared_count <= 0 && rules_.flavor->fallback != FallbackPolicy::none) {
    return {&cause::sloppy_quorum,
            fmt::format("{}: fallbacks replaced {} in the write and {} in the read.", arithmetic,
                        write_quorum_size - write_primary_count,
                        read_quorum_size - read_primary_count)};
  }
  if (auto lost = justify_by_losses(write, read, shared_count)) return *lost;
  if (auto moved = justify_by_moves(write, read); moved && !is_handoff_complete) return *moved;
  return {nullptr,
          is_handoff_complete
              ? "Every fallback had completed its handoff, and the read queried all of the key's "
                "replicas, so nothing allows this."
              : fmt::format("{}: they share at least {}, so nothing allows this.", arithmetic,
                            format_count(shared_count, "replica"))};
}

NodeIds QuorumOverlapModel::get_primaries(std::size_t ring, Key key) const {
  NodeIds nodes = rings_[ring].get_primaries(compute_md5_position(format_key(key)), rules_.n);
  std::ranges::sort(nodes);
  return nodes;
}

std::optional<QuorumOverlapModel::MissJustification> QuorumOverlapModel::justify_by_losses(
    const Operation& write, const Operation& read, int overlap_count) const {
  // A handoff gives a copy to another node, which applies it only then.
  const bool may_be_handed_off = !moves_.empty() || write.fallback_count > 0;
  const RetentionSpan span{write.invocation_time,
                           may_be_handed_off ? read.completion_time : write.completion_time,
                           read.completion_time};
  const bool may_be_anywhere = !moves_.empty() || (read.is_final && write.fallback_count > 0);
  const NodeIds primaries = get_primaries(0, write.key);
  NodeIds lost;
  const auto add_lost_nodes = [&](const NodeIds& nodes) {
    for (const NodeId node : nodes) {
      const bool is_holder = may_be_anywhere || std::ranges::binary_search(primaries, node);
      if (is_holder && !contains(lost, node)) lost.push_back(node);
    }
    return std::ssize(lost) >= std::max(1, overlap_count);
  };
  const auto make_justification = [&](const Cause& cause, std::string_view description) {
    return MissJustification{
        &cause,
        fmt::format("The read and the write overlap on at least {}, but {} {}.",
                    format_count(overlap_count, "replica"), format_node_list(lost), description)};
  };
  if (add_lost_nodes(get_nodes(losses_.find(span), true)))
    return make_justification(cause::replica_lost, "lost data in between");
  // What one disk has synced reaches a final read, whatever the others had only received.
  const bool has_receipts = rules_.write.durable_count < rules_.write.response_count &&
                            !(read.is_final && is_drained_ && lost.empty());
  if (add_lost_nodes(get_nodes(losses_.find(span), false)) ||
      (has_receipts && add_lost_nodes(get_nodes(lost_receipts_.find(span), false)))) {
    return make_justification(cause::unsynced_commit_log,
                              "stopped before the write had to be synced, or lost data");
  }
  return std::nullopt;
}

std::optional<QuorumOverlapModel::MissJustification> QuorumOverlapModel::justify_by_moves(
    const Operation& write, const Operation& read) const {
  for (std::size_t i = 0; i < moves_.size(); ++i) {
    const auto& [action, converged_at] = moves_[i];
    if (action->start_time > read.completion_time || converged_at < write.invocation_time) continue;
    const NodeIds before = get_primaries(i, write.key);
    const NodeIds after = get_primaries(i + 1, write.key);
    if (before == after && converged_at != Time::max()) continue;
    return MissJustification{
        &cause::range_movement,
        fmt::format("The {} of {} changed the key's replicas from {} to {}, and the ring "
                    "changes before the data follows.",
                    action->name, format_node_list(action->nodes), format_node_list(before),
                    format_node_list(after))};
  }
  return std::nullopt;
}

}  // namespace faultline::kv
