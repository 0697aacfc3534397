#include "checker/evidence/clocks.h"

#include <algorithm>

namespace faultline {
namespace {

// Coordinators read the date in milliseconds, and add a microsecond for each further timestamp.
constexpr Timestamp resolution = 1000;

}  // namespace

ClockModel::ClockModel(const History& history) : epoch_(history.setup.epoch) {
  std::size_t node_count = history.setup.layout.size();
  Duration date_moved = 0s;
  for (const NemesisOperation& action : history.actions) {
    node_count = std::max(node_count, action.layout.size());
    if (action.name == action::system_clock_step)
      date_moved = std::max(date_moved, abs(action.offset));
  }
  margin_ = to_micros(history.setup.clock_uncertainty + date_moved);
  intervals_.assign(node_count, {{0s, Time::max(), 0s, no_value}});

  Duration min_offset = 0s;
  Duration max_offset = 0s;
  for (const NemesisOperation& action : history.actions) {
    if (action.name != action::node_clock) continue;
    min_offset = std::min(min_offset, action.offset);
    max_offset = std::max(max_offset, action.offset);
    for (const NodeId node : action.nodes) {
      std::vector<OffsetInterval>& intervals = intervals_[node];
      Timestamp peak = intervals.back().earlier_peak;
      // A failed operation may or may not have taken effect, so it ends no interval.
      for (auto open = intervals.rbegin();
           action.succeeded && open != intervals.rend() && open->to == Time::max(); ++open) {
        open->to = action.end_time;
        peak = std::max(peak, to_timestamp(open->to, open->offset));
      }
      intervals.push_back({action.start_time, Time::max(), action.offset, peak});
    }
  }
  max_disagreement_ = max_offset - min_offset + 2 * std::chrono::microseconds(margin_);
}

TimestampBounds ClockModel::get_readings(NodeId node, Time from, Time to) const {
  const std::vector<OffsetInterval>& intervals = intervals_[node];
  TimestampBounds bounds{std::numeric_limits<Timestamp>::max(), no_value};
  for (auto interval = std::ranges::lower_bound(intervals, from, {}, &OffsetInterval::to);
       interval != intervals.end() && interval->from <= to; ++interval) {
    bounds.min =
        std::min(bounds.min, to_timestamp(std::max(from, interval->from), interval->offset));
    bounds.max = std::max(bounds.max, to_timestamp(std::min(to, interval->to), interval->offset));
  }
  return {bounds.min - margin_, bounds.max + margin_};
}

Timestamp ClockModel::get_highest_reading(Time until) const {
  Timestamp highest = no_value;
  for (std::size_t node = 0; node < intervals_.size(); ++node) {
    highest =
        std::max({highest, get_peak_reading(node, until), get_readings(node, until, until).max});
  }
  return highest;
}

Timestamp ClockModel::get_lowest_reading(Time from, Time to) const {
  Timestamp lowest = std::numeric_limits<Timestamp>::max();
  for (std::size_t node = 0; node < intervals_.size(); ++node) {
    lowest = std::min(lowest, get_readings(node, from, to).min);
  }
  return lowest;
}

TimestampBounds ClockModel::get_timestamp_bounds(const Operation& write, Time until) const {
  if (write.timestamp != no_value) return {write.timestamp, write.timestamp};
  const TimestampBounds clock =
      get_readings(write.node, write.invocation_time, std::max(write.invocation_time, until));
  // After its clock moves backwards, a coordinator increments its highest timestamp instead, by at
  // most one for each event of the history.
  const Timestamp monotonic_bound = get_peak_reading(write.node, until) + write.index;
  return {clock.min / resolution * resolution, std::max(clock.max, monotonic_bound) + resolution};
}

Timestamp ClockModel::to_timestamp(Time time, Duration offset) const {
  return epoch_ + to_micros(time + offset);
}

// The highest reading of `node` in the intervals that ended before `until`.
Timestamp ClockModel::get_peak_reading(NodeId node, Time until) const {
  const std::vector<OffsetInterval>& intervals = intervals_[node];
  const Timestamp peak =
      std::ranges::lower_bound(intervals, until, {}, &OffsetInterval::to)->earlier_peak;
  return peak == no_value ? peak : peak + margin_;
}

}  // namespace faultline
