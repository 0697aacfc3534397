#include "checker/evidence/rings.h"

#include <algorithm>

namespace faultline {

RingHistory::RingHistory(const History& history, Duration ring_delay)
    : nodes_(history.setup.layout),
      replication_(parse_replication(history.setup.replication, nodes_)) {
  placements_.emplace_back(nodes_, replication_);
  for (const NemesisOperation& action : history.actions) {
    if (!action.layout.empty()) {
      for (std::size_t node = nodes_.size(); node < action.layout.size(); ++node) {
        nodes_.push_back(action.layout[node]);
      }
      placements_.emplace_back(action.layout, replication_);
      const Time streaming_from = std::min(action.start_time + ring_delay, action.end_time);
      changes_.push_back({.action = &action, .streaming_from = streaming_from});
      changes_.back().views.assign(action.layout.size(), {.may_know_new_ring = streaming_from});
    } else if (action.name == action::observed_range_movement ||
               action.name == action::observed_new_ring) {
      record_views(action);
    }
  }
  for (RingChange& change : changes_) complete_views(change);
  for (const Placement& placement : placements_) {
    for (std::size_t range = 0; range < placement.get_range_count(); ++range) {
      all_tokens_.push_back(placement.get_range(range).end);
    }
  }
  std::ranges::sort(all_tokens_);
}

void RingHistory::record_views(const NemesisOperation& observation) {
  if (changes_.empty()) return;
  for (const NodeId node : observation.nodes) {
    if (node >= changes_.back().views.size()) continue;
    RingChange::NodeView& view = changes_.back().views[node];
    view.knows_of_move = std::min(view.knows_of_move, observation.start_time);
    if (observation.name != action::observed_new_ring) continue;
    view.knows_new_ring = observation.start_time;
    if (observation.offset < 0s) {
      view.may_know_new_ring =
          std::max(view.may_know_new_ring, observation.start_time + observation.offset);
    }
  }
}

// A leaving node is not observed. It is the first to know of its move, and is stopped at the end.
void RingHistory::complete_views(RingChange& change) {
  const NemesisOperation& action = *change.action;
  const Time announced =
      std::ranges::min(change.views, {}, &RingChange::NodeView::knows_of_move).knows_of_move;
  change.slowest = {Time::min(), action.succeeded ? action.end_time : Time::max(), Time::max()};
  for (std::size_t node = 0; node < change.views.size(); ++node) {
    RingChange::NodeView& view = change.views[node];
    if (action.layout[node].tokens.empty()) {
      if (!contains(action.nodes, static_cast<NodeId>(node))) continue;
      view.knows_of_move = announced;
      if (action.succeeded) view.knows_new_ring = action.end_time;
    }
    change.slowest = {std::max(change.slowest.knows_of_move, view.knows_of_move),
                      std::max(change.slowest.knows_new_ring, view.knows_new_ring),
                      std::min(change.slowest.may_know_new_ring, view.may_know_new_ring)};
  }
}

std::size_t RingHistory::get_ring_at(Time time) const {
  const auto last = std::find_if(changes_.rbegin(), changes_.rend(), [&](const RingChange& change) {
    return change.action->succeeded && change.action->end_time <= time;
  });
  return changes_.rend() - last;
}

std::size_t RingHistory::get_range_index(Token token) const {
  return std::ranges::lower_bound(all_tokens_, token) - all_tokens_.begin();
}

}  // namespace faultline
