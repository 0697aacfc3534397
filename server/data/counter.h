#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "server/data/partition.h"

// A counter has one shard per node that has been the leader of an update. A shard holds that node's
// running count and a logical clock that orders the shard's versions.
namespace faultline::server {

// Replaces each delta in `update` with the next shard of `leader`, computed from the leader's
// `stored` rows. A leader that has lost its data must use a new `leader` ID.
void apply_counter_update_as_leader(Partition& update, const Partition& stored,
                                    std::uint64_t leader);

std::string merge_shards(std::string_view left, std::string_view right);
std::int64_t compute_counter_total(std::string_view shards);

}  // namespace faultline::server
