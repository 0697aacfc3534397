#pragma once

#include <string>
#include <vector>

#include "history/history.h"

namespace faultline {

// The interval from a fault's injection until it was healed.
struct FaultSpan {
  std::string kind;
  std::string text;
  Time from{};
  Time to{};
  std::string error;  // set if the injection may have failed
};

// Returns the spans in order of start time.
std::vector<FaultSpan> compute_fault_spans(const History& history);

// Limits `spans` to about 2,000 by merging consecutive spans of the same kind.
std::vector<FaultSpan> merge_fault_spans(const std::vector<FaultSpan>& spans);

// Returns the `spans` that are active between the first and the last of `ops`: at most eight,
// nearest to any of the operations.
std::vector<FaultSpan> find_overlapping_spans(const std::vector<FaultSpan>& spans,
                                              const std::vector<const Operation*>& ops);

}  // namespace faultline
