#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include <absl/container/flat_hash_map.h>

namespace faultline::linear {

// The states of a register with appends. Only prefixes of a string that was read are
// distinguishable. All other strings are one state, so the order of their appends is never
// searched.
class PrefixStates {
 public:
  // State `i` is `texts[i]`; `is_observed[i]` is whether any operation read it.
  PrefixStates(std::vector<std::string_view> texts, const std::vector<bool>& is_observed);

  // The absorbing state: no sequence of appends turns it into a string that was read.
  std::uint32_t get_unobserved_state() const { return unobserved_state_; }
  // The state after appending `texts[suffix]`. New states are numbered above the unobserved state.
  std::uint32_t get_next_state(std::uint32_t state, std::uint32_t suffix);

 private:
  // The strings of `observed_` in [first, last) share their first `length` characters.
  struct PrefixRange {
    std::uint32_t first = 0;
    std::uint32_t last = 0;
    std::size_t length = 0;
  };
  PrefixRange narrow_range(PrefixRange range, std::string_view suffix) const;

  std::vector<std::string_view> texts_;
  std::vector<std::string_view> observed_;  // sorted
  std::uint32_t unobserved_state_;
  std::vector<PrefixRange> ranges_;  // by state
  absl::flat_hash_map<std::pair<std::uint32_t, std::size_t>, std::uint32_t> states_;
};

}  // namespace faultline::linear
