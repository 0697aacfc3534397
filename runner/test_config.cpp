#include "runner/test_config.h"

#include <fmt/core.h>

#include "base/contains.h"
#include "base/text.h"
#include "cluster/default_settings.h"
#include "cluster/server_info.h"
#include "cluster/target.h"
#include "runner/database.h"
#include "runner/flags.h"
#include "workloads/table_names.h"
#include "workloads/table_options.h"

namespace faultline {

std::string add_table_prefix(const TestConfig& config, const std::string& cql) {
  if (config.table_prefix.empty()) return cql;
  return add_name_prefix(cql, get_created_names(config.workload->create_table()->get_schema("")),
                         config.table_prefix);
}

void validate_forbidden_anomalies(const TestConfig& config) {
  const std::vector<const AnomalyKind*> detectable = list_detectable_anomalies(
      make_test_metadata(config, 0), config.workload->checks, config.compares_replicas);
  for (const AnomalyKind* kind : ForbiddenAnomalies(config.forbid).get_named_kinds()) {
    if (contains(detectable, kind)) continue;
    std::vector<std::string> names;
    names.reserve(detectable.size());
    for (const AnomalyKind* other : detectable) names.emplace_back(other->name);
    config.specified_options.reject_option(
        "forbid", fmt::format("this test of the workload {} cannot show {}; it checks for {}",
                              config.workload->name, kind->name, join_text(names, ", ")));
  }
}

FaultScope get_fault_scope(const TestConfig& config) {
  FaultScope scope{config.cluster.layout, config.cluster.target, get_target_profile(config.cluster),
                   config.workload->messages};
  // Skewing client-side timestamps requires no capability of the target.
  if (!config.server_timestamps) scope.profile.capabilities.insert(Capability::clock);
  return scope;
}

TestMetadata make_test_metadata(const TestConfig& config, Timestamp epoch) {
  TestMetadata metadata{.workload = std::string(config.workload->name),
                        .target = config.cluster.target,
                        .seed = config.cluster.seed,
                        .command = "faultline run " + format_flags(config.specified_options),
                        .layout = config.cluster.layout,
                        .replication = to_cql(config.replication),
                        .settings = get_node_settings(config.cluster),
                        .table_options = config.table_options,
                        .key_pattern = config.workload->key_pattern,
                        .existing_cluster = config.cluster.existing != nullptr,
                        .concurrency = config.load.concurrency,
                        .forbid = config.forbid,
                        .server_timestamps = config.server_timestamps,
                        .epoch = epoch,
                        .clock_uncertainty = config.clock_uncertainty,
                        .notes = config.notes};
  if (!config.cluster.existing) {
    const ServerInfo server = get_server_info(config.cluster);
    metadata.server_product = server.product;
    metadata.server_version = server.version;
    metadata.non_stock_settings = server.non_stock_settings;
    metadata.settings = get_effective_settings(metadata.settings, server.version);
  }
  for (const auto& [name, value] : config.table_options) {
    if (!is_stock_option(name, value)) metadata.non_stock_settings[name] = value;
  }
  for (const FaultSelection& selection : config.faults) {
    metadata.faults.emplace_back(selection.fault->name);
  }
  config.get_database().describe_test(config, metadata);
  metadata.properties = get_default_server_properties(metadata);
  metadata.properties.has_virtual_time =
      get_target_profile(config.cluster).capabilities.contains(Capability::virtual_time);
  return metadata;
}

std::string format_test_toml(const TestConfig& config) {
  const TestMetadata metadata = make_test_metadata(config, 0);
  std::string comment = format_toml_comment(
      {metadata.server_product, metadata.server_version, metadata.non_stock_settings});
  if (const auto mode = metadata.settings.find("commitlog_sync");
      mode != metadata.settings.end() && is_stock_setting(mode->first, mode->second)) {
    comment += "# Stock: commitlog_sync=periodic\n";
  }
  return comment + format_flags_as_toml(config.effective_options);
}

}  // namespace faultline
