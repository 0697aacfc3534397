#include "checker/evidence/losses.h"

#include <algorithm>
#include <map>

#include <fmt/core.h>

namespace faultline {
namespace {

// Intervals in which a node made nothing durable, in the order they began.
class StallIntervals {
 public:
  void start_stall(Time time) {
    if (!is_open()) stalls_.push_back({time, Time::max()});
  }
  void end_stall(Time time) {
    if (is_open()) stalls_.back().ended = time;
  }

  // The total length, up to `to`, of the stalls that reach into [from, to].
  Duration compute_total_duration(Time from, Time to) const {
    Duration total = 0s;
    for (auto stall = stalls_.rbegin(); stall != stalls_.rend() && stall->ended >= from; ++stall) {
      total += std::min(stall->ended, to) - stall->begun;
    }
    return total;
  }

 private:
  struct StallInterval {
    Time begun;
    Time ended;
  };

  bool is_open() const { return !stalls_.empty() && stalls_.back().ended == Time::max(); }

  std::vector<StallInterval> stalls_;
};

struct NodeStalls {
  StallIntervals paused;
  StallIntervals faulty_disk;
  // What a killed process wrote but did not sync stays exposed to a power loss.
  StallIntervals killed;

  void apply_nemesis_operation(const NemesisOperation& action) {
    if (action.fault == fault::disk && action.name == action::inject) {
      faulty_disk.start_stall(action.start_time);
    } else if (action.fault == fault::disk && action.name == action::undo) {
      faulty_disk.end_stall(action.end_time);
    } else if (action.name == action::pause) {
      paused.start_stall(action.start_time);
    } else if (action.name == action::resume) {
      paused.end_stall(action.end_time);
    } else if (action.name == action::kill) {
      killed.start_stall(action.start_time);
    } else if (action.name == action::start) {
      killed.end_stall(action.end_time);
    }
    if (action.succeeded && (action.name == action::kill || action.name == action::power_loss)) {
      paused.end_stall(action.end_time);
    }
  }

  // A fixed-point iteration: each stall widens `window`, which may then include another stall.
  Time compute_exposure_start(const NemesisOperation& stop, Duration window) const {
    Time start = stop.start_time - window;
    for (Time previous = Time::max(); start != previous;) {
      previous = start;
      start = stop.start_time - window - paused.compute_total_duration(previous, stop.start_time) -
              faulty_disk.compute_total_duration(previous, stop.start_time);
      if (stop.name == action::power_loss)
        start -= killed.compute_total_duration(previous, stop.start_time);
    }
    return start;
  }
};

}  // namespace

std::string format_loss(const NodeLoss& loss) {
  const NemesisOperation& action = *loss.action;
  const std::string name = format_node_name(loss.node);
  const std::string time = format_duration(action.start_time);
  if (action.name == action::wipe) return fmt::format("{} was wiped at {}", name, time);
  if (action.name == action::replace) return fmt::format("{} was replaced at {}", name, time);
  return fmt::format("{} {} at {}, before it was required to sync that", name,
                     action.name == action::kill ? "was killed" : "lost power", time);
}

NodeLosses::NodeLosses(const History& history, const LossWindows& windows) {
  std::map<NodeId, NodeStalls> stalls;
  for (const NemesisOperation& action : history.actions) {
    std::optional<Duration> window;
    if (action.name == action::kill) window = windows.kill;
    if (action.name == action::power_loss) window = windows.power_loss;
    for (const NodeId node : action.nodes) {
      if (action.name == action::wipe || action.name == action::replace) {
        losses_.push_back({node, &action, Time::min()});
      } else if (window) {
        losses_.push_back({node, &action, stalls[node].compute_exposure_start(action, *window)});
      }
      stalls[node].apply_nemesis_operation(action);
    }
  }
  Time latest = Time::min();
  for (const NodeLoss& loss : losses_) {
    latest = std::max(latest, loss.action->end_time);
    latest_ended_.push_back(latest);
  }
}

std::vector<const NodeLoss*> NodeLosses::find(const RetentionSpan& span) const {
  std::vector<const NodeLoss*> found;
  const auto first = std::ranges::lower_bound(latest_ended_, span.from) - latest_ended_.begin();
  for (const NodeLoss& loss : std::span(losses_).subspan(first)) {
    if (loss.action->start_time > span.until) break;
    if (loss.action->end_time >= span.from && loss.exposed_from <= span.to) found.push_back(&loss);
  }
  return found;
}

}  // namespace faultline
