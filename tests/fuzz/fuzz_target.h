#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace faultline::fuzz {

// A parser, together with the code that consumes its result.
struct FuzzTarget {
  std::string_view name;
  // Returns valid inputs.
  std::function<std::vector<std::string>()> load_samples;
  // Returns whether the input was accepted. Anything that it throws is a bug.
  std::function<bool(const std::string& input)> run_input;
};

// Returns the targets for user-supplied files.
std::vector<FuzzTarget> list_file_targets();
// Returns the targets for a node's input from clients, peers and its disk.
std::vector<FuzzTarget> list_node_targets();

inline std::vector<FuzzTarget> list_all_targets() {
  std::vector<FuzzTarget> targets = list_file_targets();
  for (FuzzTarget& target : list_node_targets()) targets.push_back(std::move(target));
  return targets;
}

}  // namespace faultline::fuzz
