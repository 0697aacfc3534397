#pragma once

#include <vector>

#include "workloads/generator.h"

namespace faultline {

// A generator's state for each recent key, in a direct-mapped table. A new key evicts an old one,
// whose state is reset.
template <class State>
class PerKeyState {
 public:
  explicit PerKeyState(const WorkloadOptions& options)
      : entries_(4 * options.active_key_count + 256) {}

  State& get_state(Key key) {
    KeyStateEntry& entry = entries_[key % entries_.size()];
    if (entry.key != key) entry = {key};
    return entry.state;
  }

 private:
  struct KeyStateEntry {
    Key key = 0;
    State state{};
  };
  std::vector<KeyStateEntry> entries_;
};

}  // namespace faultline
