#pragma once

#include <cstdint>

namespace faultline {

// The outcome of an operation, as defined by Jepsen.
enum class Outcome : std::uint8_t {
  ok,    // it took effect
  fail,  // it definitely had no effect
  info,  // it may take effect at any later time, or never
};

}  // namespace faultline
