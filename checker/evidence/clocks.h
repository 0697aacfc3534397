#pragma once

#include <vector>

#include "history/history.h"

namespace faultline {

// Inclusive bounds of a timestamp.
struct TimestampBounds {
  Timestamp min = 0;
  Timestamp max = 0;

  bool is_exact() const { return min == max; }
  bool contains(Timestamp timestamp) const { return min <= timestamp && timestamp <= max; }
};

// Bounds the readings of the nodes' clocks, from the offsets that a history records.
class ClockModel {
 public:
  explicit ClockModel(const History& history);

  // The bounds of `node`'s clock over [from, to].
  TimestampBounds get_readings(NodeId node, Time from, Time to) const;
  // The highest reading of any node up to `until`.
  Timestamp get_highest_reading(Time until) const;
  // The lowest reading of any node in [from, to].
  Timestamp get_lowest_reading(Time from, Time to) const;
  // The maximum difference between two simultaneous readings, over the entire history.
  Duration get_max_disagreement() const { return max_disagreement_; }
  // The bounds of `write`'s timestamp, if it was assigned by `until`: the client's timestamp, or
  // else the range that its coordinator can have generated.
  TimestampBounds get_timestamp_bounds(const Operation& write, Time until) const;

 private:
  // An offset may be active from its request until the next offset has taken effect.
  struct OffsetInterval {
    Time from;
    Time to;
    Duration offset;
    Timestamp earlier_peak;  // the highest reading in earlier intervals
  };

  Timestamp to_timestamp(Time time, Duration offset) const;
  Timestamp get_peak_reading(NodeId node, Time until) const;

  Timestamp epoch_;
  Timestamp margin_ = 0;
  Duration max_disagreement_;
  std::vector<std::vector<OffsetInterval>> intervals_;  // by node
};

}  // namespace faultline
