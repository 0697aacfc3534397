#include "checker/linear/prefixes.h"

#include <algorithm>

namespace faultline::linear {

PrefixStates::PrefixStates(std::vector<std::string_view> texts,
                           const std::vector<bool>& is_observed)
    : texts_(std::move(texts)), unobserved_state_(texts_.size()) {
  for (std::uint32_t state = 0; state < unobserved_state_; ++state) {
    if (is_observed[state]) observed_.push_back(texts_[state]);
  }
  std::ranges::sort(observed_);
  for (std::uint32_t state = 0; state < unobserved_state_; ++state) {
    const PrefixRange range =
        narrow_range({.last = static_cast<std::uint32_t>(observed_.size())}, texts_[state]);
    ranges_.push_back(range);
    if (range.first != range.last) states_[{range.first, range.length}] = state;
  }
  ranges_.emplace_back();
}

PrefixStates::PrefixRange PrefixStates::narrow_range(PrefixRange range,
                                                     std::string_view suffix) const {
  const auto get_continuation = [&](std::string_view text) {
    return text.substr(range.length, suffix.size());
  };
  const auto found =
      std::ranges::equal_range(observed_.begin() + range.first, observed_.begin() + range.last,
                               suffix, {}, get_continuation);
  return {static_cast<std::uint32_t>(found.begin() - observed_.begin()),
          static_cast<std::uint32_t>(found.end() - observed_.begin()),
          range.length + suffix.size()};
}

std::uint32_t PrefixStates::get_next_state(std::uint32_t state, std::uint32_t suffix) {
  const PrefixRange range = narrow_range(ranges_[state], texts_[suffix]);
  if (range.first == range.last) return unobserved_state_;
  const auto [entry, is_new] = states_.try_emplace({range.first, range.length}, ranges_.size());
  if (is_new) ranges_.push_back(range);
  return entry->second;
}

}  // namespace faultline::linear
