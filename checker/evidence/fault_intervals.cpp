#include "checker/evidence/fault_intervals.h"

#include <algorithm>
#include <map>

namespace faultline {
namespace {

// Longer than any delay that a fault adds to a link, and than any simulated sync.
constexpr Duration max_injected_delay = 6s;
// Peers see a node as up again this long after a fault, at the latest.
constexpr Duration failure_detector_lag = 5s;

}  // namespace

FaultIntervals::FaultIntervals(const History& history, const ServerBehavior& behavior)
    : behavior_(behavior) {
  std::map<std::string_view, std::size_t> last_by_fault;
  for (const NemesisOperation& action : history.actions) {
    // On an existing cluster, a supervisor may restart a node before we notice.
    if (!history.setup.existing_cluster) record_downtime(action);
    if (action.name == action::inject) {
      const FaultEffect effect = classify_fault(action.fault);
      if (effect == FaultEffect::skews_clocks && !history.setup.server_timestamps) continue;
      has_clock_skew_ |= effect == FaultEffect::skews_clocks;
      // These two faults have no undo.
      const bool ends_by_itself = action.fault == fault::admin || action.fault == fault::membership;
      last_by_fault[action.fault] = intervals_.size();
      intervals_.push_back(
          {effect, &action,
           std::min(ends_by_itself ? action.end_time : Time::max(), history.end_time)});
    } else if (action.name == action::undo && action.succeeded &&
               last_by_fault.contains(action.fault)) {
      intervals_[last_by_fault[action.fault]].ended = action.end_time;
    }
  }
}

void FaultIntervals::record_downtime(const NemesisOperation& action) {
  const bool stops =
      action.succeeded && (action.name == action::kill || action.name == action::power_loss);
  const bool starts = action.name == action::start || action.name == action::replace;
  if (!stops && !starts) return;
  for (const NodeId node : action.nodes) {
    std::vector<Downtime>& downtimes = downtimes_[node];
    const bool is_down = !downtimes.empty() && downtimes.back().to == Time::max();
    if (stops && !is_down) downtimes.push_back({action.end_time, Time::max()});
    if (starts && is_down) downtimes.back().to = action.start_time;
  }
}

bool FaultIntervals::was_down(NodeId node, Time from, Time to) const {
  const auto entry = downtimes_.find(node);
  if (entry == downtimes_.end()) return false;
  const auto downtime = std::ranges::upper_bound(entry->second, to, {}, &Downtime::to);
  return downtime != entry->second.end() && downtime->from < from;
}

FaultIntervals::FaultEffect FaultIntervals::classify_fault(std::string_view fault) {
  if (fault == fault::partition || fault == fault::packet || fault == fault::message) {
    return FaultEffect::delays_links;
  }
  if (fault == fault::kill || fault == fault::power_loss || fault == fault::outage) {
    return FaultEffect::stops_nodes;
  }
  if (fault == fault::clock) return FaultEffect::skews_clocks;
  return fault == fault::disk ? FaultEffect::stalls_disk : FaultEffect::stalls_nodes;
}

Time FaultIntervals::compute_arrival_deadline(Time sent) const {
  const Time expiry = sent + behavior_.write_timeout;
  Time deadline = sent;
  for (const FaultInterval& interval : intervals_) {
    if (interval.injection->start_time >
        std::max(deadline, sent + behavior_.scheduling_margin) + 1s) {
      break;
    }
    if (interval.effect == FaultEffect::stops_nodes || interval.effect == FaultEffect::skews_clocks)
      continue;
    Time released = interval.ended + max_injected_delay;
    if (interval.effect == FaultEffect::delays_links && behavior_.expires_messages &&
        !has_clock_skew_) {
      released = std::min(released, expiry);
    }
    deadline = std::max(deadline, released);
  }
  return deadline + behavior_.scheduling_margin;
}

bool FaultIntervals::may_drop_messages(Time from, Time to) const {
  return std::ranges::any_of(intervals_, [&](const FaultInterval& interval) {
    // A node's messaging notices a jump of its clock up to 10 s late.
    const Duration lag =
        failure_detector_lag + (interval.effect == FaultEffect::skews_clocks ? 10s : 0s);
    return interval.injection->fault != fault::admin &&
           interval.injection->start_time <= to + behavior_.scheduling_margin + 1s &&
           interval.ended + lag >= from;
  });
}

bool FaultIntervals::has_disk_fault(NodeId node, Time from, Time to) const {
  return std::ranges::any_of(intervals_, [&](const FaultInterval& interval) {
    return interval.effect == FaultEffect::stalls_disk &&
           contains(interval.injection->nodes, node) && interval.injection->start_time <= to &&
           interval.ended >= from;
  });
}

}  // namespace faultline
