#include "workloads/generators/indeterminate_writes.h"

#include <algorithm>

#include "base/contains.h"
#include "cql/error.h"

namespace faultline {
namespace {

constexpr std::size_t max_tracked_writes = 64;
constexpr int reads_per_confirmation = 2;

template <class Item>
void push_bounded(std::deque<Item>& items, const Item& item) {
  if (items.size() == max_tracked_writes) items.pop_front();
  items.push_back(item);
}

}  // namespace

void IndeterminateWriteTracker::observe_operation(const WorkerSession& session,
                                                  const PendingOperation& pending) {
  const Operation& op = pending.op;
  const bool is_timeout = pending.error == cql::get_name(cql::ErrorCode::write_timeout) ||
                          pending.error == cql::get_name(cql::ErrorCode::read_timeout);
  if (session.node >= node_states_.size()) node_states_.resize(session.node + 1);
  if (session.index >= session_nodes_.size()) session_nodes_.resize(session.index + 1);
  session_nodes_[session.index] = session.node;
  CoordinatorState& state = node_states_[session.node];
  state = is_timeout ? CoordinatorState::timing_out : CoordinatorState::rejecting;
  if (op.is_ok()) state = CoordinatorState::responding;

  if (!op.is_read() && op.outcome == Outcome::info && op.value != no_value) {
    push_bounded(unseen_writes_, {op.key, op.value, op.node});
  }
  if (!op.is_read() || !op.is_ok()) return;
  const auto seen_count = std::erase_if(unseen_writes_, [&](const TrackedWrite& write) {
    return write.key == op.key &&
           (write.value == op.value || contains(pending.results, write.value));
  });
  if (seen_count > 0) push_bounded(confirmations_, {op.key, op.node, reads_per_confirmation});
}

bool IndeterminateWriteTracker::has_timed_out(const WorkerSession& session) const {
  return get_state(session.node) == CoordinatorState::timing_out;
}

std::optional<Key> IndeterminateWriteTracker::take_read(const WorkerSession& session) {
  if (get_state(session.node) != CoordinatorState::responding) return std::nullopt;
  const auto confirmation = std::ranges::find_if(
      confirmations_,
      [&](const ConfirmationRead& candidate) { return candidate.first_reader != session.node; });
  if (confirmation != confirmations_.end()) {
    const Key key = confirmation->key;
    --confirmation->remaining_reads;
    if (confirmation->remaining_reads == 0) confirmations_.erase(confirmation);
    return key;
  }
  const auto write = std::ranges::find_if(unseen_writes_, [&](const TrackedWrite& candidate) {
    return candidate.coordinator == session.node && !candidate.is_read_back;
  });
  if (write == unseen_writes_.end()) return std::nullopt;
  // The read repairs the write, which tests nothing unless other replicas can be queried
  // afterwards.
  const auto is_responding = [this](NodeId node) {
    return get_state(node) == CoordinatorState::responding;
  };
  if (!std::ranges::all_of(session_nodes_, is_responding)) return std::nullopt;
  write->is_read_back = true;
  return write->key;
}

bool IndeterminateWriteTracker::is_read_back_pending(Key key) const {
  return std::ranges::any_of(unseen_writes_, [&](const TrackedWrite& write) {
    return write.key == key && !write.is_read_back;
  });
}

IndeterminateWriteTracker::CoordinatorState IndeterminateWriteTracker::get_state(
    NodeId node) const {
  return node < node_states_.size() ? node_states_[node] : CoordinatorState::responding;
}

}  // namespace faultline
