#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/random.h"

namespace faultline {

template <class Value>
struct WeightedValue {
  std::uint64_t weight;
  Value value;
};

// Returns one of `candidates`, which must not be empty, with a probability proportional to its
// weight.
template <class Value>
Value draw_weighted(Random& random, const std::vector<WeightedValue<Value>>& candidates) {
  std::uint64_t total_weight = 0;
  for (const WeightedValue<Value>& candidate : candidates) total_weight += candidate.weight;
  std::uint64_t remaining_weight = random.next_below(total_weight);
  auto chosen = candidates.begin();
  for (; remaining_weight >= chosen->weight; ++chosen) remaining_weight -= chosen->weight;
  return chosen->value;
}

// The same among the candidates that `is_valid` accepts; nullopt if it accepts none. The first draw
// is among all candidates, so a constraint changes the result only for the seeds that violate it.
template <class Value, class Predicate>
std::optional<Value> draw_valid(Random& random, std::vector<WeightedValue<Value>> candidates,
                                const Predicate& is_valid) {
  Value first_draw = draw_weighted(random, candidates);
  if (is_valid(first_draw)) return first_draw;
  std::erase_if(candidates, [&](const auto& candidate) { return !is_valid(candidate.value); });
  if (candidates.empty()) return std::nullopt;
  return draw_weighted(random, candidates);
}

}  // namespace faultline
