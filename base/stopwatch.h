#pragma once

#include "base/time.h"

namespace faultline {

// Measures real time since construction. Use it only for statistics and progress output: it must
// never affect a run.
class Stopwatch {
 public:
  double get_elapsed_seconds() const {
    return to_seconds(std::chrono::steady_clock::now() - start_);
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace faultline
