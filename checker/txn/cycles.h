#pragma once

#include <string>
#include <vector>

#include "checker/txn/graph.h"

namespace faultline::txn {

// Edges between transactions, each starting where the last one ends.
using Cycle = std::vector<DependencyEdge>;

// Elle's name for it: `G0`, `G-single-realtime`, ...
std::string get_cycle_name(const Cycle& cycle);

struct CycleSearchResult {
  std::vector<Cycle> cycles;
  bool is_complete = true;  // false if the budget ran out
};

// Finds short cycles that `level` forbids: one of each name for each strongly connected component.
// Whether any exists is decided exactly, in linear time. Only distinguishing a cycle with one
// read-write edge from one with several is a search, and it is bounded. Under consistent view the
// verdict depends on that search, so it may use all of `budget`.
CycleSearchResult find_cycles(const DependencyGraph& graph, const IsolationLevel& level,
                              const Budget& budget);

}  // namespace faultline::txn
