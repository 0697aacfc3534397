#pragma once

#include <string>
#include <vector>

#include "config/arguments.h"
#include "topology/replication.h"
#include "topology/ring/ring.h"

namespace faultline {

// A user's ring, and the replication of the keyspace to analyze.
struct RingInput {
  Ring ring;
  Replication replication;
};

// Returns the flags that `read_ring` uses.
std::vector<FlagDefinition> get_ring_input_flags();

// `file` holds the output of `nodetool ring`, `status` or `describering`, or is a cluster file; `-`
// is standard input. Throws InputError, or HarnessError for an unreachable cluster.
RingInput read_ring(const std::string& file, const Arguments& arguments);

}  // namespace faultline
