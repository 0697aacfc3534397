#pragma once

#include <cstdint>
#include <utility>

#include "base/time.h"

namespace faultline {

// A SplitMix64 generator that uses only integer arithmetic. The standard distributions differ
// between standard libraries, and a seed must reproduce the same run on every platform.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next_uint64() {
    std::uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
    return mixed ^ (mixed >> 31);
  }

  // Returns an independent generator, unaffected by later draws from this one.
  Random fork_generator() { return Random(next_uint64()); }

  // Returns a uniform value in [0, `bound`).
  std::uint64_t next_below(std::uint64_t bound) {
    return static_cast<std::uint64_t>((static_cast<__uint128_t>(next_uint64()) * bound) >> 64);
  }
  // Returns a uniform value in [`min`, `max`].
  std::int64_t next_between(std::int64_t min, std::int64_t max) {
    return min + static_cast<std::int64_t>(next_below(static_cast<std::uint64_t>(max - min) + 1));
  }
  Duration next_between(Duration min, Duration max) {
    return Duration(next_between(min.count(), max.count()));
  }
  // Returns true with probability `numerator` / `denominator`.
  bool next_bool(std::uint64_t numerator, std::uint64_t denominator) {
    return next_below(denominator) < numerator;
  }

  template <class Items>
  auto pick_element(const Items& items) {
    return items[next_below(items.size())];
  }
  template <class Items>
  void shuffle(Items& items) {
    for (auto remaining_count = items.size(); remaining_count > 1; --remaining_count)
      std::swap(items[remaining_count - 1], items[next_below(remaining_count)]);
  }

 private:
  std::uint64_t state_;
};

}  // namespace faultline
