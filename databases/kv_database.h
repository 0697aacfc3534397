#pragma once

#include "runner/database.h"
#include "topology/kv/config.h"

namespace faultline::kv {

// Returns the key-value store of `flavor`, which is an element of `flavors`.
const Database& get_database(const Flavor& flavor);

// Returns `count` as a number from `min` to `n`. Throws InputError.
int resolve_replica_count(ReplicaCount count, int min, int n);

// Returns the quorums and settings of a test of a key-value store.
StoreConfig get_store_config(const TestConfig& config);

}  // namespace faultline::kv
