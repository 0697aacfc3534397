#pragma once

#include <functional>

#include "search/shrink/sequence.h"

namespace faultline {

using SequencePredicate = std::function<bool(const Sequence&)>;

// Delta debugging. Returns a simplification of `sequence` that still satisfies `is_failing`: no
// single step can be removed, and it keeps only the concurrency, delays and `reachable_nodes` that
// it needs. `sequence` must satisfy `is_failing`.
Sequence reduce_sequence(Sequence sequence, const SequencePredicate& is_failing);

// Joins consecutive steps that run the same admin command into one step on all of their nodes.
Sequence merge_maintenance_steps(const Sequence& sequence);

}  // namespace faultline
