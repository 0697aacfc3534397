#pragma once

#include <cstdint>

#include "base/random.h"
#include "search/shrink/timeline.h"

namespace faultline {

// A replay is never exact, because the latency of each message is random. So a timeline is replayed
// in several forms, most of which replace chance by an explicit order, `reach` or link rule.

// The forms that involve no random choice, shortest first.
inline constexpr std::uint64_t replay_form_count = 12;
Sequence make_replay(const Timeline& timeline, std::uint64_t form);

// Returns the operations around the witness, with random `reach`, message drops and overlaps.
Sequence make_perturbed_replay(const Timeline& timeline, Random random);

// Returns a random proper subset of the first `node_count` nodes that includes `node`.
NodeIds pick_reachable_nodes(NodeId node, std::size_t node_count, Random& random);

// Makes probabilistic rules certain: a lossy rule drops every message, and a delay outlasts a step.
void make_deterministic(FaultOperation& fault);

}  // namespace faultline
