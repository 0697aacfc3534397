#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "base/text.h"
#include "checker/evidence/tombstones.h"
#include "cluster/target.h"
#include "runner/database.h"
#include "runner/flags.h"
#include "runner/ineffective_settings.h"
#include "runner/option_syntax.h"
#include "runner/test_config.h"
#include "topology/layout.h"
#include "topology/placement.h"
#include "topology/quorum.h"
#include "workloads/custom/reader.h"

namespace faultline {
namespace {

constexpr int default_token_count = 4;

std::uint32_t to_per_million(double fraction) {
  return static_cast<std::uint32_t>(std::lround(fraction * 1e6));
}

std::shared_ptr<const Workload> select_workload(const TestOptions& options,
                                                const TestEnvironment& environment) {
  if (environment.custom_workload) return environment.custom_workload;
  const std::string name = options.workload.value_or(*get_default_options().workload);
  return options.validate_option("workload", [&] {
    return std::make_shared<const Workload>(environment.database->find_workload(name));
  });
}

TestOptions add_default_options(TestOptions options, const Workload& workload) {
  apply_default_options(options, to_test_options(workload.defaults));
  apply_default_options(options, get_default_options());
  return options;
}

// These have a dedicated flag, and would select another database if they reached the nodes.
void reject_flags_in_settings(const TestOptions& options) {
  for (const char* const name : {"flavor", "n", "r", "w", "pr", "pw", "dw", "versioning"}) {
    if (options.settings.node.contains(name)) {
      options.reject_option("set", fmt::format("{0} is a flag: --{0}", name));
    }
  }
}

void resolve_cluster_config(TestConfig& config) {
  const TestOptions& options = config.effective_options;
  reject_flags_in_settings(options);
  Settings node_settings = options.settings.node;
  const auto tokens = node_settings.extract("num_tokens");
  const int token_count = options.validate_option("set", [&] {
    return tokens ? static_cast<int>(parse_integer(tokens.mapped(), 1, 256)) : default_token_count;
  });
  config.table_options = options.settings.table;
  config.cluster = {.target = *options.target,
                    .layout = make_layout(*options.topology, token_count),
                    .settings = std::move(node_settings),
                    .wan_rtt = *options.wan_rtt,
                    .seed = *options.seed,
                    .bug = options.bug.value_or("")};
  config.get_database().resolve_cluster(config);
}

// Rejects a consistency level that no request could satisfy.
void validate_plain_level(const TestConfig& config, ConsistencyLevel level, bool for_reads) {
  const TestOptions& options = config.effective_options;
  const char* const flag = for_reads ? "read-consistency" : "write-consistency";
  if (is_serial(level) || level == ConsistencyLevel::node_local ||
      (for_reads && level == ConsistencyLevel::any)) {
    options.reject_option(flag, fmt::format("{} is not a consistency level for {}", get_name(level),
                                            for_reads ? "plain reads" : "writes"));
  }
  const Layout& layout = config.cluster.layout;
  const Placement placement(layout, config.replication);
  for (const std::string& dc : list_datacenters(layout)) {
    const auto replicas = placement.get_range_replicas(0);
    const auto requirement = make_requirement(level, dc, layout, config.replication, replicas);
    if (is_requirement_met(requirement, replicas)) return;
  }
  const ReplicationFactors rf = options.rf.value_or(get_replication_factors(config.replication));
  options.reject_option(flag, fmt::format("{} needs more replicas than --rf {} provides",
                                          get_name(level), format_replication_factors(rf)));
}

// An LWT workload reads at its serial consistency level, which either flag may specify.
ConsistencyLevel select_serial_level(const TestOptions& specified) {
  const auto& serial = specified.serial_consistency;
  const auto& read = specified.read_consistency;
  for (const auto& [flag, level] :
       {std::pair("serial-consistency", serial), std::pair("read-consistency", read)}) {
    if (!level || is_serial(*level)) continue;
    specified.reject_option(
        flag, fmt::format("this workload takes SERIAL or LOCAL_SERIAL, not {}", get_name(*level)));
  }
  if (serial && read && serial != read) {
    specified.reject_option("read-consistency",
                            fmt::format("expected {}, the same as --serial-consistency, got {}",
                                        get_name(*serial), get_name(*read)));
  }
  return serial.value_or(read.value_or(ConsistencyLevel::serial));
}

void resolve_levels(TestConfig& config) {
  TestOptions& options = config.effective_options;
  validate_plain_level(config, *options.write_consistency, false);
  if (options.write_consistency == ConsistencyLevel::any && config.workload->rejects_level_any) {
    options.reject_option("write-consistency", "ANY is not a consistency level for counters");
  }
  if (config.workload->is_conditional) {
    config.options.serial_level = select_serial_level(config.specified_options);
    options.serial_consistency = config.options.serial_level;
    options.read_consistency = config.options.serial_level;
  } else if (options.serial_consistency) {
    options.reject_option("serial-consistency",
                          fmt::format("the workload {} has no LWTs", config.workload->name));
  } else {
    validate_plain_level(config, *options.read_consistency, true);
  }
  config.options.write_level = *options.write_consistency;
  config.options.read_level = *options.read_consistency;
}

void resolve_workload_options(TestConfig& config) {
  const TestOptions& options = config.effective_options;
  config.options = {.active_key_count = *options.key_count,
                    .key_distribution = *options.key_distribution,
                    .gc_grace = std::chrono::seconds(get_gc_grace_seconds(config.table_options)),
                    .reads_per_million = to_per_million(*options.read_fraction)};
  resolve_levels(config);
  config.server_timestamps = options.timestamps == TimestampSource::server;
  config.forbid = options.forbid.value_or("");
}

void resolve_load(TestConfig& config) {
  TestOptions& options = config.effective_options;
  const Layout& layout = config.cluster.layout;
  const std::int64_t worker_count = options.concurrency->worker_count *
                                    (options.concurrency->is_per_node ? std::ssize(layout) : 1);
  if (worker_count > max_concurrency) {
    options.reject_option("concurrency", fmt::format("{} clients exceed the maximum of {}",
                                                     worker_count, max_concurrency));
  }
  if (!options.operation_limit && !options.time_limit) options.time_limit = 60s;
  config.load = {.concurrency = static_cast<std::uint32_t>(worker_count),
                 .rate = *options.rate,
                 .time_limit = options.time_limit,
                 .operation_limit = options.operation_limit,
                 .roams_per_million = to_per_million(*options.roam_probability)};
  if (config.load.roams_per_million > 0 && list_datacenters(layout).size() < 2) {
    options.reject_option("roam", "requires a --topology with at least two datacenters");
  }
}

// Returns a lower bound on the duration of the workload.
Duration estimate_min_duration(const LoadProfile& load) {
  constexpr double max_worker_rate = 10'000;  // operations per second
  const Duration limit = load.time_limit.value_or(24h * 365);
  if (!load.operation_limit) return limit;
  const double max_rate = max_worker_rate * load.concurrency;
  const double seconds = static_cast<double>(*load.operation_limit) /
                         (load.rate > 0 ? std::min(load.rate, max_rate) : max_rate);
  return seconds < to_seconds(limit) ? Duration(std::llround(seconds * 1e9)) : limit;
}

void resolve_faults(TestConfig& config) {
  TestOptions& options = config.effective_options;
  const FaultScope scope = get_fault_scope(config);
  // A single node cannot be partitioned. An existing cluster has its own default faults.
  if (!config.specified_options.faults && scope.layout.size() == 1 &&
      !get_target_profile(config.cluster).is_existing_cluster) {
    options.faults = std::vector<std::string>{"clock", "kill"};
  }
  config.faults = options.validate_option(
      "nemesis", [&] { return parse_faults(format_fault_names(*options.faults), scope); });
  config.schedule = {*options.nemesis_interval, estimate_min_duration(config.load)};
}

// Off by default in real time, where hint replay and the repair take about 30 s.
void resolve_replica_comparison(TestConfig& config) {
  TestOptions& options = config.effective_options;
  const TargetProfile profile = get_target_profile(config.cluster);
  config.compares_replicas =
      options.compare_replicas.value_or(profile.capabilities.contains(Capability::virtual_time));
  options.compare_replicas = config.compares_replicas;
  if (config.compares_replicas && !profile.capabilities.contains(Capability::admin)) {
    options.reject_option("compare-replicas",
                          fmt::format("the target {} cannot run a repair", config.cluster.target));
  }
}

}  // namespace

TestEnvironment discover_environment(const Database& database, const TestOptions& options) {
  TestEnvironment environment{.database = &database, .default_seed = generate_seed()};
  if (options.workload && is_workload_file(*options.workload) &&
      database.get_traits().supports_cql) {
    environment.custom_workload = options.validate_option("workload", [&] {
      return std::make_shared<const Workload>(read_workload_file(*options.workload));
    });
  }
  database.discover_cluster(add_default_options(options, *select_workload(options, environment)),
                            environment);
  return environment;
}

TestConfig resolve_test_config(const TestOptions& options, const TestEnvironment& environment) {
  TestConfig config{.specified_options = options, .environment = environment};
  config.specified_options.seed = options.seed.value_or(environment.default_seed);
  config.workload = select_workload(options, environment);
  config.effective_options = add_default_options(config.specified_options, *config.workload);
  config.notes = config.workload->notes;
  resolve_cluster_config(config);
  resolve_workload_options(config);
  resolve_load(config);
  resolve_faults(config);
  resolve_replica_comparison(config);
  check_settings_take_effect(config);
  return config;
}

}  // namespace faultline
