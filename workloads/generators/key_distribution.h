#pragma once

#include <cstdint>
#include <string_view>

#include "base/random.h"

namespace faultline {

// How operations are spread over the keys in use.
enum class KeyDistribution : std::uint8_t {
  uniform,
  zipf,         // the nth key gets about 1/n of what the first gets
  exponential,  // each key gets half of what the one before gets
};

std::string_view get_name(KeyDistribution distribution);

// Returns a random index in [0, `count`).
std::size_t draw_key_index(KeyDistribution distribution, std::size_t count, Random& random);

}  // namespace faultline
