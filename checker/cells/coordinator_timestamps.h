#pragma once

#include <vector>

#include "history/history.h"

namespace faultline {

// Upper bounds for the timestamps of writes that no read returned. A coordinator's timestamps are
// monotonic, so the WRITETIME of any later write through the same process is an upper bound.
class CoordinatorTimestamps {
 public:
  explicit CoordinatorTimestamps(const History& history) : history_(history) {}

  // A timestamp that the acknowledged `write` is below, or INT64_MAX if none is known.
  Timestamp find_upper_bound(const Operation& write);

 private:
  struct TimestampSample {
    Time invoked;
    Timestamp timestamp;  // INT64_MAX marks a restart
  };

  void collect_samples();

  const History& history_;
  bool is_collected_ = false;                          // few histories need it
  std::vector<std::vector<TimestampSample>> samples_;  // by node, in invocation order
};

}  // namespace faultline
