#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "checker/check.h"
#include "history/test_metadata.h"
#include "internode/verb.h"
#include "topology/topology_spec.h"
#include "workloads/generator.h"
#include "workloads/table.h"

namespace faultline {

// The test options that a workload sets unless the user does, where its anomalies require it.
struct WorkloadDefaults {
  std::optional<TopologySpec> topology;
  std::optional<ConsistencyLevel> write_consistency;
  std::optional<ConsistencyLevel> read_consistency;
  std::optional<std::vector<std::string>> faults;
  std::optional<Duration> nemesis_interval;
  std::optional<std::uint32_t> key_count;
  std::optional<double> read_fraction;
  std::optional<bool> compare_replicas;
  Settings table_options;  // applied only without any `--set`
};

struct Workload {
  std::string name;
  std::string_view summary;
  WorkloadDefaults defaults;
  std::function<std::unique_ptr<WorkloadTable>()> create_table;
  std::function<std::unique_ptr<OperationGenerator>(const WorkloadOptions& options, Random random)>
      create_generator;
  WorkloadChecks checks;

  Settings node_settings;       // of cassandra.yaml, unless `--set` gives them
  bool is_conditional = false;  // it writes and reads through Paxos
  bool needs_drain = false;     // its final reads prove nothing while hints or batches are pending
  bool needs_views = false;
  bool rejects_level_any = false;  // as Cassandra does for counters
  // The message kinds that it causes besides plain reads and writes, for faults to target.
  std::vector<internode::MessageKind> messages;

  // Set only for a workload from a user's file.
  std::string key_pattern;         // as in TestMetadata
  Settings table_options;          // unless `--set` gives them
  std::vector<std::string> notes;  // on how our copy of the table differs
};

const std::vector<Workload>& get_workloads();

// Returns the workload `name` of `workloads`. Throws InputError, which suggests `other_flavors` if
// `other_workloads` has it.
const Workload& find_flavor_workload(std::string_view name, const std::vector<Workload>& workloads,
                                     const std::vector<Workload>& other_workloads,
                                     std::string_view other_flavors);

// Returns the checks of the workload that recorded a history. Throws InputError.
const WorkloadChecks& find_workload_checks(const TestMetadata& metadata);

template <class Implementation>
std::unique_ptr<WorkloadTable> make_table() {
  return std::make_unique<Implementation>();
}

template <class Implementation, auto... ExtraArguments>
std::unique_ptr<OperationGenerator> make_generator(const WorkloadOptions& options, Random random) {
  return std::make_unique<Implementation>(options, random, ExtraArguments...);
}

}  // namespace faultline
