#pragma once

#include <vector>

#include "history/result.h"
#include "search/shrink/recorded_run.h"
#include "search/shrink/sequence.h"

namespace faultline {

// A step of a run, with the times at which it ran. `step.delay` and `step.is_concurrent` are unset.
struct TimelineEntry {
  SequenceStep step;
  Time start_time{};
  Time end_time{};
  bool is_in_witness = false;
};

// The part of a run that can have caused one witness.
struct Timeline {
  // The client operations on the witness's keys and all faults, up to the end of the witness, by
  // start time. An operation has `reachable_nodes` if its requests missed a node.
  std::vector<TimelineEntry> entries;
  // The kinds of the requests that were dropped or outlasted their operation, if that operation is
  // in the witness or did not succeed.
  std::vector<internode::MessageKind> late_kinds;
  std::size_t node_count = 0;  // including those that joined
};

Timeline extract_timeline(const RecordedRun& run, const Witness& witness);

}  // namespace faultline
