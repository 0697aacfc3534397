#pragma once

#include "runner/database.h"
#include "runner/test_options.h"

// The dependencies between test options, as predicates on a partially specified `TestOptions`. They
// let a generator offer only values that `resolve_test_config` accepts together with the options
// that are already set. An unspecified option counts as its default.
namespace faultline {

// Returns whether `workload` supports the consistency levels in `options`, and can run on a target
// with `profile`.
bool is_workload_compatible(const Workload& workload, const TestOptions& options,
                            const TargetProfile& profile);

// Returns whether a cluster with `topology` can hold the replicas in `options`, and has enough of
// them for its consistency levels and quorums.
bool is_replication_compatible(const TopologySpec& topology, const TestOptions& options,
                               const DatabaseTraits& traits);

// Like `is_replication_compatible`, and also checks that `topology` has the nodes, racks and
// datacenters that the faults, `roam_probability` and `capacity` in `options` need.
bool is_topology_compatible(const TopologySpec& topology, const TestOptions& options,
                            const DatabaseTraits& traits);

// Returns whether a target with `profile` can inject every fault in `fault_names`. On an existing
// cluster that excludes a single variant of a node fault, which the quorum guard may never permit.
bool are_faults_supported(const std::vector<std::string>& fault_names,
                          const TargetProfile& profile);

}  // namespace faultline
