#include "runner/test_options.h"

#include <random>

#include "base/text.h"

namespace faultline {

const TestOptions& get_default_options() {
  static const TestOptions defaults{
      .target = "sim",
      .workload = "register",
      .topology = make_topology_spec({{"dc1", 3}}),
      .wan_rtt = 70ms,
      .write_consistency = ConsistencyLevel::quorum,
      .read_consistency = ConsistencyLevel::quorum,
      .timestamps = TimestampSource::client,
      .faults = std::vector<std::string>{"partition", "clock", "kill"},
      .nemesis_interval = 10s,
      .rate = 100,
      .concurrency = Concurrency{.worker_count = 2, .is_per_node = true},
      .key_count = 3,
      .key_distribution = KeyDistribution::uniform,
      .read_fraction = 0.5,
      .roam_probability = 0};
  return defaults;
}

TestOptions to_test_options(const WorkloadDefaults& defaults) {
  return {.topology = defaults.topology,
          .write_consistency = defaults.write_consistency,
          .read_consistency = defaults.read_consistency,
          .faults = defaults.faults,
          .nemesis_interval = defaults.nemesis_interval,
          .key_count = defaults.key_count,
          .read_fraction = defaults.read_fraction,
          .compare_replicas = defaults.compare_replicas,
          .settings = {.table = defaults.table_options}};
}

std::uint64_t generate_seed() { return std::random_device()() % 1'000'000'000; }

std::string_view get_name(TimestampSource source) {
  return source == TimestampSource::client ? "client" : "server";
}

std::string format_fault_names(const std::vector<std::string>& faults) {
  return faults.empty() ? "none" : join_text(faults, ",");
}

}  // namespace faultline
