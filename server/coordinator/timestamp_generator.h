#pragma once

#include <algorithm>

#include "runtime/host.h"

namespace faultline::server {

// Generates monotonic timestamps for writes and ballots. After the wall clock has been ahead, they
// stay ahead until the clock catches up or the node restarts.
class TimestampGenerator {
 public:
  explicit TimestampGenerator(const Host& host) : host_(host) {}

  Timestamp generate_timestamp() { return last_ = peek_timestamp(); }
  // Returns a timestamp above `lower_bound`, a peer's ballot, without advancing `last_` to it.
  Timestamp generate_timestamp_above(Timestamp lower_bound) {
    return peek_timestamp() > lower_bound ? generate_timestamp() : lower_bound + 1;
  }

 private:
  Timestamp peek_timestamp() const {
    return std::max(host_.get_wall_clock() / 1000 * 1000, last_ + 1);
  }

  const Host& host_;
  Timestamp last_ = 0;
};

}  // namespace faultline::server
