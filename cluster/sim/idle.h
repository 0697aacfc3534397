#pragma once

#include "cluster/sim/network.h"
#include "runtime/sim/simulation.h"

namespace faultline::sim {

// Advances virtual time by `duration`, and calls `done` on `loop` exactly at its end. Most of a
// long duration is skipped, as if the nodes were suspended. Before, between and after the skips,
// the nodes run normally until they send only gossip. No skip passes a timer of `loop`.
void skip_idle_time(Simulation& world, Process& loop, const SimulatedNetwork& network,
                    Duration duration, StatusCallback done);

}  // namespace faultline::sim
