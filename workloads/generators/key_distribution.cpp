#include "workloads/generators/key_distribution.h"

#include <array>
#include <bit>

namespace faultline {
namespace {

// Picks a power-of-two range of ranks uniformly, and then a rank in it by rejection sampling.
std::size_t draw_zipf_index(std::size_t count, Random& random) {
  for (;;) {
    const std::uint64_t octave = std::uint64_t{1} << random.next_below(std::bit_width(count));
    const std::uint64_t rank = octave + random.next_below(octave);
    if (rank <= count && random.next_bool(octave, rank)) return rank - 1;
  }
}

}  // namespace

std::string_view get_name(KeyDistribution distribution) {
  constexpr std::array names{"uniform", "zipf", "exponential"};
  return names.at(static_cast<std::size_t>(distribution));
}

std::size_t draw_key_index(KeyDistribution distribution, std::size_t count, Random& random) {
  if (distribution == KeyDistribution::zipf) return draw_zipf_index(count, random);
  if (distribution == KeyDistribution::exponential)
    return std::countr_zero(random.next_uint64()) % count;
  return random.next_below(count);
}

}  // namespace faultline
