#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/errors.h"
#include "base/time.h"
#include "config/arguments.h"
#include "topology/kv/config.h"
#include "topology/topology_spec.h"
#include "workloads/table_options.h"
#include "workloads/workload.h"

namespace faultline {

// A number of replicas, or a consistency level that stands for one.
using ReplicaCount = std::variant<int, ConsistencyLevel>;

enum class TimestampSource : std::uint8_t { client, server };

struct Concurrency {
  int worker_count = 1;
  bool is_per_node = false;
};

// What a user or a generator specifies about a test: one member for each test flag, empty if it is
// unspecified. runner/flags.h converts from and to flags, and `resolve_test_config` applies the
// defaults and validates the combination.
struct TestOptions {
  std::optional<std::string> target;
  std::optional<std::string> workload;  // a name, or the path of a workload file
  std::optional<TopologySpec> topology;
  std::optional<ReplicationFactors> rf;
  std::optional<std::string> replication;  // a CQL map
  std::optional<Duration> wan_rtt;
  std::optional<ConsistencyLevel> write_consistency;
  std::optional<ConsistencyLevel> read_consistency;
  std::optional<ConsistencyLevel> serial_consistency;

  std::optional<std::string> flavor;
  std::optional<int> n;
  std::optional<ReplicaCount> r;
  std::optional<ReplicaCount> w;
  std::optional<ReplicaCount> pr;
  std::optional<ReplicaCount> pw;
  std::optional<ReplicaCount> dw;
  std::optional<kv::VersioningScheme> versioning;
  std::optional<std::vector<std::pair<NodeId, double>>> capacity;

  std::optional<TimestampSource> timestamps;
  // Names such as `kill`, `partition:bridge` or `all`. An empty list is `--nemesis none`.
  std::optional<std::vector<std::string>> faults;
  std::optional<Duration> nemesis_interval;

  std::optional<Duration> time_limit;
  std::optional<std::uint64_t> operation_limit;
  std::optional<double> rate;  // 0 for no limit
  std::optional<Concurrency> concurrency;
  std::optional<std::uint32_t> key_count;
  std::optional<KeyDistribution> key_distribution;
  std::optional<double> read_fraction;
  std::optional<double> roam_probability;
  std::optional<bool> compare_replicas;

  SettingOverrides settings;
  std::optional<std::string> forbid;  // the rules of `ForbiddenAnomalies`
  std::optional<std::string> bug;
  std::optional<std::uint64_t> seed;

  // The names in `settings` that come from a file. If the target ignores one, that is a note rather
  // than an error, so that the same file runs on every target.
  std::set<std::string> portable_settings;
  // The flags that these options were parsed from, if any. They provide the locations for error
  // messages, and the user's spelling of each value that has not been changed since.
  Arguments source;

  // Throws InputError with `message`, prefixed by the source location of `flag`.
  [[noreturn]] void reject_option(std::string_view flag, std::string_view message) const {
    source.reject_flag(flag, message);
  }

  // Returns `compute()`. An InputError is rethrown with the source location of `flag`.
  template <class Compute>
  auto validate_option(std::string_view flag, Compute compute) const {
    try {
      return compute();
    } catch (const InputError& error) {
      reject_option(flag, error.what());
    }
  }
};

// The defaults that depend on neither the workload nor the cluster.
const TestOptions& get_default_options();

TestOptions to_test_options(const WorkloadDefaults& defaults);

// Returns a random seed that is short enough to type.
std::uint64_t generate_seed();

std::string_view get_name(TimestampSource source);

// Formats `faults` as a value of `--nemesis`.
std::string format_fault_names(const std::vector<std::string>& faults);

}  // namespace faultline
